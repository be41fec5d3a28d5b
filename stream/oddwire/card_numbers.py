"""Recognising card numbers, and hiding them."""

import re

SHORTEST = 12

_CARD_LIKE = re.compile(r"(?<![\w.-])\d(?:[ -]?\d){11,18}(?![\w-])")
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_NOT_DIGITS = re.compile(r"\D+")
_HIDDEN = "[hidden]"
_LONG_DIGITS = re.compile(r"\d(?:[ -]?\d){11,}")


def card_like(text: str) -> list[str]:
    """The runs of 12 to 19 digits in a text, which is how long card numbers are."""
    digits_only = text.encode(errors="replace").translate(_DIGITS_AS_ZERO, b" -")
    return _CARD_LIKE.findall(text) if b"0" * SHORTEST in digits_only else []  # the search is slow


def ungrouped(cards: list[str]) -> list[str]:
    """Card numbers without the spaces or dashes that group them. Tokens stay as they are."""
    joined = "\n".join(cards)
    if not ((" " in joined or "-" in joined) and card_like(joined)):
        return cards
    return [re.sub("[ -]", "", card) if _CARD_LIKE.fullmatch(card) else card for card in cards]


def passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdecimal()]
    doubled = (2 * digit - 9 * (digit > 4) for digit in digits[1::2])
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def masked(text: str) -> str:
    """Hide anything long enough to be a card number."""
    return _LONG_DIGITS.sub(_HIDDEN, text)


def without(card: str, text: str) -> str:
    """Hide this card's number, however the two group its digits."""
    for number in card_like(card)[:1]:
        digits = _NOT_DIGITS.sub("", number)
        if digits in _NOT_DIGITS.sub("", text):
            return re.sub(r"\D*".join(digits), _HIDDEN, text)
    return text
