# Field splitting and associative arrays.
{ for (i = 1; i <= NF; i++) count[$i]++; letters += length($0) }
END { for (word in count) if (count[word] > 10) common++; print common, letters }
