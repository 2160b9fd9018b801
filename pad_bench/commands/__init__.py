"""The commands, one in each module. Each is a thin function that serves Python and the CLI alike.

A command checks its arguments, calls the packages below, and returns a `Report`. The `@command`
decorator turns that into the function that `pad_bench` exports.
"""
