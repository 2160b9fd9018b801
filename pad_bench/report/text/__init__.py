"""Tables and notes for the terminal, Markdown and LaTeX."""
