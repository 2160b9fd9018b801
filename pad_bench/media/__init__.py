"""Reads stills, videos and folders of frames. Nothing here knows about faces."""
