"""One content, four forms: text for a terminal, HTML, Markdown and LaTeX. Words stay words."""
