import pytest

from ntk_core import InputError, read_table
from ntk_core.tables.formats import source
from ntk_core.tables.options import AmbiguityError, ReadOptions
from tests.tables.samples import assert_is_sample, lines, said, values

WORDS = [
    ("cp1252", "café"),
    ("cp1252", "Größe Tübingen Gießen"),
    ("cp1252", "crédito Logroño pequeño"),
    ("cp1252", "Tromsø Ålesund Bærum"),
    ("cp1250", "Białystok Częstochowa pożyczka"),
    ("iso8859-2", "Elbląg Oświęcim pożyczka"),
    ("cp1254", "Diyarbakır Şanlıurfa Elazığ"),
    ("cp1251", "Самара ипотека одобрен"),
    ("koi8-r", "Самара ипотека одобрен"),
    ("cp866", "Самара ипотека одобрен"),
    ("cp1253", "Πάτρα αυτοκίνητο σπίτι"),
    ("cp932", "名古屋 自動車 カード 表"),
    ("gbk", "深圳 住房 信用卡 已婚"),
    ("big5", "台中 房屋 信用卡 已婚"),
    ("cp949", "인천 주택 신용카드 기혼"),
    ("mac-roman", "été Zürich crème hôtel"),
]


@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_code_pages(encoding, words):
    rows = [f"{i};{word}" for i, word in enumerate(words.split() * 3)]
    table = read_table("\r\n".join(["n;x", *rows]).encode(encoding))
    assert values(table) == words.split() * 3
    assert table.found.encoding in said(table)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode(encoding):
    assert_is_sample(read_table("\r\n".join(lines("\t")).encode(encoding)))


def test_one_late_byte_decides(monkeypatch):
    monkeypatch.setattr(source, "_PIECE", 64)
    assert values(read_table(b"n,x\n" + b"1,tea\n" * 5000 + b"2,caf\xe9\n"))[-1] == "café"


def test_the_encoding_can_be_named():
    data = "n,x\n1,Plzeň\n".encode("cp1250")
    assert values(read_table(data, ReadOptions(encoding="cp1250"))) == ["Plzeň"]
    with pytest.raises(InputError, match="Line 2 is not utf-8"):
        read_table(data, ReadOptions(encoding="utf-8"))


def test_mixed_encodings_are_refused_rather_than_garbled():
    data = "n,x\n1,café\n2,Möbel\n3,né\n".encode() + "4,thé\n".encode("cp1252")
    with pytest.raises(InputError, match=r"Line 5 .* mixes two"):
        read_table(data)


def with_signs(form, names=("Ann", "Bob"), head="x"):
    rows = (
        f"{form.format(100 + 7 * i)},{names[i % len(names)]},{'no' if i % 3 else 'yes'}"
        for i in range(300)
    )
    return "\n".join([f"{head},name,paid", *rows])


def read_or_answer(text, encoding):
    """Read a file, and if asked about its encoding, answer truly from the choices."""
    try:
        return read_table(text.encode(encoding))
    except AmbiguityError as asked:
        assert encoding in asked.choices
        return read_table(text.encode(encoding), ReadOptions(encoding=encoding))


@pytest.mark.parametrize("names", [("Ann", "Bob"), ("Zoë", "Bob", "André")])
@pytest.mark.parametrize("form", ["£{}", "€{}", "{}\xa0€", "¥{}", "{}°", "{} °C"])
def test_a_western_sign_leaves_numbers_as_numbers(form, names):
    table = read_table(with_signs(form, names).encode("cp1252"))
    assert values(table)[:2] == [100, 107]
    assert values(table, "name")[: len(names)] == list(names)


@pytest.mark.parametrize("form", ["£ {}.00", "{} £", "{} m²"])
def test_a_sign_that_chardet_takes_for_a_letter_is_never_lost_in_silence(form):
    assert values(read_or_answer(with_signs(form), "cp1252"))[:2] == [100, 107]


@pytest.mark.parametrize("form", ["{} zł", "{} €", "{} °C", "Ł. Kowalski", "Łódź {}"])
def test_central_european_letters_are_not_taken_for_signs(form):
    names = ("Wrocław", "Łomża", "Gdańsk")
    assert values(read_table(with_signs(form, names).encode("cp1250")), "name")[:3] == list(names)


def test_the_question_shows_a_word_both_ways():
    with pytest.raises(AmbiguityError, match="--encoding cp1250") as asked:
        read_table(with_signs("{} m²").encode("cp1252"))
    assert asked.value.choices == {"cp1252": '"m²"', "cp1250": '"m˛"'}
