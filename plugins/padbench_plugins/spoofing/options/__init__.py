"""The detectors' options, apart from their code, so that planning a run imports no torch."""
