"""From merged partial results to rows, files and pictures."""
