"""The criteria of subset selection, and the loop that they share."""
