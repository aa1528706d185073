# The HTML page of report -o.
