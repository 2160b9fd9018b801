"""From files on disk to face crops: manifests, decoding, face finding and the crop cache."""
