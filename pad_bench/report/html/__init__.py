"""The parts of a web page and their rendering, which the site and the test report share."""
