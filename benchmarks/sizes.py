"""Numbers of bytes, written as people write them."""


def size_label(size: int) -> str:
    """Spell a size exactly, in the largest unit that divides it: 2GB, 1536KB."""
    for unit in ("B", "KB", "MB"):
        if size % 1024:
            return f"{size}{unit}"
        size //= 1024
    return f"{size}GB"


def rounded_size(size: float) -> str:
    for unit in ("B", "KB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1024
    return f"{size:.1f} GB"
