"""Read, fit, evaluate and save: the jobs that the command line and the explorer share."""
