"""From paths to splits to blocks of bytes, and output that appears whole or not at all."""
