"""However a message is read, in a batch of its kind or alone, the outcome is the same."""

import json
from decimal import Decimal

import numpy as np
import pytest

from oddwire.features.decoder import Decoder
from oddwire.features.schema import Roles, Schema
from oddwire.features.stencil import Stencil
from tests.support import data

SCHEMA = Schema(
    roles=Roles(time=("time",), card="card", amount="amount"),
    numbers=("amount", "x", "absent"),
    categories=("kind",),
    optional=("x", "absent"),
)
MESSAGE = {
    "id": 7,
    "a rather long key": "é\\",
    "x": 1.5,
    "time": 99,
    "card": "c",
    "kind": "k",
    "amount": 2,
}


@pytest.fixture
def lifted(monkeypatch):
    """How many messages each stencil has read, so that a test cannot pass by avoiding it."""
    counts, read = [], Stencil.read

    def counting(*arguments):
        found = read(*arguments)
        counts.append(int((~found[1]).sum()) if found else 0)
        return found

    monkeypatch.setattr(Stencil, "read", counting)
    return counts


def outcome(decoded, position):
    if position not in decoded.positions:
        return str(decoded.rejects.get(position))
    row = decoded.transactions.take(np.flatnonzero(decoded.positions == position))
    return repr(((row.numbers + 0.0).tolist(), row.categories, row.times, row.ids, row.cards))


def test_a_mutated_message_fares_the_same_among_clean_ones_as_alone(lifted):
    rng, decoder, clean = np.random.default_rng(0), Decoder(SCHEMA), [data.encoded(MESSAGE)] * 20
    usual = outcome(Decoder(SCHEMA).decode(clean[:1]), 0)
    for _ in range(3000):
        message = data.mutated(MESSAGE, rng)
        decoded = decoder.decode([*clean, *clean, message, *clean, message])
        assert (
            outcome(decoded, 40)
            == outcome(decoded, 61)
            == outcome(Decoder(SCHEMA).decode([message]), 0)
        ), message
        assert outcome(decoded, 39) == outcome(decoded, 41) == usual
    assert lifted.count(62) > 200
    assert lifted.count(60) > 1000


def test_numbers_are_read_to_the_last_bit(lifted):
    rng = np.random.default_rng(0)
    floats = rng.normal(size=30_000) * 10.0 ** rng.integers(-6, 19, 30_000)
    texts = list(map(repr, floats.tolist())) + [f"{x:.{i % 20}E}" for i, x in enumerate(floats)]
    # As near to halfway between two floats as 17 to 20 digits can get.
    halfway = ((Decimal(x) + Decimal(np.nextafter(x, 0))) / 2 for x in floats)
    texts += [f"{x:.{17 + i % 4}g}" for i, x in enumerate(halfway)]
    texts += [f"{x:.{i % 27}f}" for i, x in enumerate(floats / 10**6)]
    messages = [json.dumps(MESSAGE).replace("2}", f"{text}}}").encode() for text in texts]
    decoder = Decoder(SCHEMA)
    decoder.decode(messages[:99])
    assert decoder.decode(messages).transactions.numbers[:, 0].tolist() == list(map(float, texts))
    assert lifted[-1] > len(texts) / 2


TIMES = [
    *("2026-03-04T05:06:07Z", "2026-03-04 05:06:07.123456-07:30", "2026-03-04T05:06", "2026-03-04"),
    *(" 2026-03-04", "2026-13-04", "20260304", "1701011200", "", 99, 1.7e12, 10**400, True, None),
]


@pytest.mark.parametrize("usual", TIMES, ids=lambda time: str(time)[:30])
def test_a_time_reads_the_same_among_any_others_as_alone(usual):
    for odd in TIMES:
        messages = [data.encoded({**MESSAGE, "time": time}) for time in [usual] * 9 + [odd]]
        together = Decoder(SCHEMA).decode(messages)
        for i in (0, 9):
            assert outcome(together, i) == outcome(Decoder(SCHEMA).decode([messages[i]]), 0)


@pytest.mark.parametrize(
    "text", ["01", "1.", ".5", "-", "+1", "1e", "1e+", "--1", "1.2.3", "0x1", "1 2", "nul"]
)
def test_what_json_does_not_call_a_number_is_rejected(text):
    decoder, clean = Decoder(SCHEMA), [data.encoded(MESSAGE)] * 50
    decoder.decode(clean)
    assert list(decoder.decode([*clean, clean[0].replace(b"1.5", text.encode())]).rejects) == [50]
