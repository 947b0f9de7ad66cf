"""Time keyfold against its peers on generated inputs. Start with `python -m benchmarks --help`."""
