device: cpu # never auto, which the login node and each compute node would settle apart
