# pdflatex with booktabs, a reader of PDFs, and a browser for the HTML report.
in_background apt_install texlive-latex-base texlive-latex-recommended poppler-utils chromium
