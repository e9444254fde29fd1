"""What a model says, in words and figures, whatever it is then written or drawn as."""
