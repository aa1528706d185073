# Joins JavaScript modules into one, and makes a C string of that or of a style sheet.
/^import /d
s/^export //
s/[\\"?]/\\&/g
s/.*/"&\\n"/
