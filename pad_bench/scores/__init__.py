"""Reads and writes the score files of padbench and of other tools. See docs/evaluating.md.

To read a file, `layouts` recognises its format, `building` turns its rows into columns, and
`reading` checks the result. If the labels are in a second file, `keyed` has `key_files` read that
key, `matching` pair its rows with the scores, and `joining` merge the two.
"""
