"""Roles are guessed from names, and only where the values fit."""

import polars as pl
import pytest

from oddwire.errors import InputError
from oddwire.features.schema import Roles
from oddwire.frames import typed
from oddwire_training.roles import describe_roles, guess_roles

ROWS = 12
SERIAL = list(range(ROWS))
STAMPS = [f"2026-03-01 06:{minute:02}:30" for minute in SERIAL]
DAYS, CLOCKS = ["2026-03-01"] * ROWS, ["06:21"] * ROWS
FLAGS = [0, 1] * (ROWS // 2)
CALENDAR = {"Year": [2026] * ROWS, "Month": [3] * ROWS, "Day": [1] * ROWS}


def guess(columns, ignore=(), **given):
    return guess_roles(typed(pl.DataFrame(columns)), Roles(**given), ignore)


@pytest.mark.parametrize(
    "header",
    [
        "TRANSACTION_ID,TX_DATETIME,TX_FRAUD,TX_AMOUNT,CUSTOMER_ID,TERMINAL_ID,MCC",
        "trans_num,trans_date_trans_time,is_fraud,amt,cc_num,merchant,category",
        "id,Time,Class,Amount,PAN,Merchant Name,Merchant Category Code",
        "paymentId,createdAt,Is Fraud?,Amount (EUR),card_id,store,product_category",
    ],
)
def test_usual_names(header):
    names = header.split(",")
    values = [SERIAL, STAMPS, FLAGS, SERIAL, FLAGS, FLAGS, FLAGS]
    roles = guess({"TX_FRAUD_SCENARIO": FLAGS, **dict(zip(names, values, strict=True))})
    expected = dict(zip(Roles.__struct_fields__, names, strict=True))
    assert roles == Roles(**expected | {"time": (names[1],)})


def test_a_usual_name_with_unfit_values_gets_no_role():
    words = ["visa", "amex"] * (ROWS // 2)
    assert guess({"id": FLAGS, "class": SERIAL, "time": words, "amount": words}) == Roles()
    assert guess({"time": STAMPS, "card": words}).card is None


def test_card_and_merchant_need_a_time():
    assert guess({"card": FLAGS, "merchant": FLAGS, "y": FLAGS}) == Roles(label="y")


def test_a_customer_beats_a_card_that_is_only_a_small_code():
    assert guess({"time": STAMPS, "Card": FLAGS, "User": SERIAL}).card == "User"


@pytest.mark.parametrize(
    ("columns", "given", "time"),
    [
        ({**CALENDAR, "Time": CLOCKS}, (), ("Year", "Month", "Day", "Time")),
        ({**CALENDAR, "Time": CLOCKS}, ("time",), ("Year", "Month", "Day", "Time")),
        (CALENDAR, (), ("Year", "Month", "Day")),
        ({"Date": DAYS, "Time": CLOCKS}, (), ("Date", "Time")),
        ({"booked": DAYS, "at": CLOCKS}, ("booked",), ("booked", "at")),
        ({"Date": DAYS, "Time": CLOCKS, "unix_time": SERIAL}, (), ("unix_time",)),
        ({"dob": DAYS, "seen": STAMPS}, (), ("seen",)),
        ({"Time": CLOCKS}, (), ()),
    ],
)
def test_a_time_is_completed(columns, given, time):
    assert guess(columns, time=given).time == time


def test_given_and_ignored_columns_win():
    columns = {"Class": FLAGS, "Bad": FLAGS, "Amount": SERIAL, "amt": SERIAL}
    assert guess(columns, ["AMOUNT"], label=" bad") == Roles(label="Bad", amount="amt")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"amount": "amout"}, "no column 'amout'. Did you mean 'Amount'"),
        ({"ignore": ["zzz"]}, "The columns are 'Amount', 'shop'"),
        ({"ignore": ["shop"], "card": "shop"}, "--ignore and --card"),
        ({"time": ("shop",)}, "Row 1, column 'shop': 'x' is not a time"),
    ],
)
def test_wrong_flags(arguments, message):
    with pytest.raises(InputError, match=message):
        guess({"Amount": [1.5], "shop": ["x"]}, **arguments)


@pytest.mark.parametrize("number", [46082.26, 20260301, 20260301062100])
def test_dates_written_as_numbers_do_not_pass_for_seconds(number):
    with pytest.raises(InputError, match="dates written as numbers"):
        guess({"date": [number]})


def test_description():
    assert describe_roles(Roles(time=("Day", "At"), label="y")) == "time: Day + At, label: y"
    assert describe_roles(Roles()) == "none"
