"""The models, one folder a family. No family imports another."""
