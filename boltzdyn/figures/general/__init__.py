"""The exhibits that a study file configures: any metric, against any parameter."""
