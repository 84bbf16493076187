"""What may name a fleet's member, or a journal's prediction."""

import numbers
import reprlib

Key = str | int
LONGEST = 1000  # characters


def checked_key(value: object, name: str = "key") -> Key:
    """Plain text or a plain whole number. 7 and 7.0 are one key, and "7" is another."""
    if isinstance(value, str):
        if len(value) > LONGEST:
            raise ValueError(f"{name} must have at most {LONGEST} characters, got {len(value)}")
        try:
            return value.encode().decode()
        except UnicodeEncodeError:
            raise ValueError(f"{name} must be valid Unicode, got {reprlib.repr(value)}") from None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)  # Beyond that, two keys may have been rounded to one.
    if isinstance(value, numbers.Integral) and not isinstance(value, bool) and _is_number(value):
        if not -(2**127) <= int(value) < 2**127:
            raise ValueError(
                f"{name} must fit in 128 bits with its sign; pass a longer one as text"
            )
        return int(value)
    raise TypeError(f"{name} must be text or a whole number, got {reprlib.repr(value)}")


def _is_number(value: numbers.Integral) -> bool:
    return hasattr(value, "__index__")  # NumPy counts a duration as integral.
