"""Whole numbers in the words of European languages, and which of those words can mean nothing else."""

import re
from functools import cache

from assay.data_gate.values.calendar_words import folded
from assay.data_gate.values.numerals import CHINESE, ENGLISH_TENS, ENGLISH_UNITS, spelt_numbers

# For each language: 0 to 19, the tens from 20, the hundreds from 100, thousand, million, and the word that joins them.
# A slash parts the forms of one number.
_TABLES = {
    "en": f"{' '.join(ENGLISH_UNITS)};{' '.join(ENGLISH_TENS)};hundred;thousand;million;and",
    "de": (
        "null ein/eins/eine zwei/zwo drei vier fünf/fuenf sechs sieben acht neun zehn elf zwölf/zwoelf dreizehn"
        " vierzehn fünfzehn sechzehn siebzehn achtzehn neunzehn;zwanzig dreissig vierzig fünfzig sechzig siebzig"
        " achtzig neunzig;hundert;tausend;million/millionen;und"
    ),
    "nl": (
        "nul een twee drie vier vijf zes zeven acht negen tien elf twaalf dertien veertien vijftien zestien zeventien"
        " achttien negentien;twintig dertig veertig vijftig zestig zeventig tachtig negentig;honderd;duizend;miljoen;en"
    ),
    "fr": (
        "zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize dixsept"
        " dixhuit dixneuf;vingt trente quarante cinquante soixante septante quatrevingt/quatrevingts/huitante nonante"
        ";cent/cents;mille;million/millions;et"
    ),
    "es": (
        "cero un/uno/una dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis"
        " diecisiete dieciocho diecinueve;veinte/veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa"
        ";cien/ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos ochocientos novecientos"
        ";mil;millón/millones;y"
    ),
    "pt": (
        "zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze doze treze catorze/quatorze quinze"
        " dezesseis/dezasseis dezessete/dezassete dezoito dezenove/dezanove;vinte trinta quarenta cinquenta sessenta"
        " setenta oitenta noventa;cem/cento duzentos trezentos quatrocentos quinhentos seiscentos setecentos oitocentos"
        " novecentos;mil;milhão/milhões;e"
    ),
    "it": (
        "zero un/uno/una due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici"
        " sedici diciassette diciotto diciannove;venti/vent trenta/trent quaranta/quarant cinquanta/cinquant"
        " sessanta/sessant settanta/settant ottanta/ottant novanta/novant;cento/cent;mille/mila;milione/milioni;e"
    ),
    "sv": (
        "noll en/ett två tre fyra fem sex sju åtta nio tio elva tolv tretton fjorton femton sexton sjutton arton nitton"
        ";tjugo trettio fyrtio femtio sextio sjuttio åttio nittio;hundra;tusen;miljon/miljoner;och"
    ),
    "da": (
        "nul en/et to tre fire fem seks syv otte ni ti elleve tolv tretten fjorten femten seksten sytten atten nitten"
        ";tyve tredive fyrre halvtreds tres halvfjerds firs halvfems;hundrede/hundred;tusind;million/millioner;og"
    ),
    "nb": (
        "null en/ett to tre fire fem seks sju/syv åtte ni ti elleve tolv tretten fjorten femten seksten sytten atten"
        " nitten;tjue tretti førti femti seksti sytti åtti nitti;hundre;tusen;million/millioner;og"
    ),
    "pl": (
        "zero jeden/jedna dwa/dwie trzy cztery pięć sześć siedem osiem dziewięć dziesięć jedenaście dwanaście"
        " trzynaście czternaście piętnaście szesnaście siedemnaście osiemnaście dziewiętnaście;dwadzieścia"
        " trzydzieści czterdzieści pięćdziesiąt sześćdziesiąt siedemdziesiąt osiemdziesiąt dziewięćdziesiąt;sto"
        " dwieście trzysta czterysta pięćset sześćset siedemset osiemset dziewięćset"
        ";tysiąc/tysiące/tysięcy;milion/miliony/milionów;"
    ),
    "cs": (
        "nula jeden/jedna dva/dvě tři čtyři pět šest sedm osm devět deset jedenáct dvanáct třináct čtrnáct patnáct"
        " šestnáct sedmnáct osmnáct devatenáct;dvacet třicet čtyřicet padesát šedesát sedmdesát osmdesát devadesát"
        ";sto/stě/sta/set;tisíc/tisíce;milion/miliony/milionů;"
    ),
    "ru": (
        "ноль один/одна два/две три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать"
        " четырнадцать пятнадцать шестнадцать семнадцать восемнадцать девятнадцать;двадцать тридцать сорок пятьдесят"
        " шестьдесят семьдесят восемьдесят девяносто;сто двести триста четыреста пятьсот шестьсот семьсот восемьсот"
        " девятьсот;тысяча/тысячи/тысяч;миллион/миллиона/миллионов;"
    ),
}
_UNITS_FIRST = ("de", "nl", "da")  # einundzwanzig
# Alone, each of these is more likely an ordinary word.
_OTHER_WORDS = frozenset("to en et un um cent cents set sta ste vent sex fire null once mila tio veinti".split())  # noqa: SIM905
# These are numbers, and in some language also another number, a month, a name or an ordinary word.
_TWO_MEANINGS = re.compile(
    r"arton|atten|cem|centre|dez|dos|doze|due|elf|elva|fem|firs|mil|neuf|ni|nul|otto|quince|sei|seize|sept|sexton"
    r"|sto|ti|tres|trent|venti|mil+[ij]\w*[no]\w{0,3}|.*\bcents?"
    # A dash, a tick, a weight in taels, and 三百五, which is 350 in Chinese and 305 in Japanese.
    r"|[一〇]|.+[两兩]|.*[百佰千仟万萬][^十拾百佰千仟万萬]"
)
_JOINT = -1


def number_in_words(text: str) -> int | None:
    """Returns the number that all of a plain text spells. Danish tres is 60, but alone it is the far more usual 3."""
    text = folded(text)
    if text in _OTHER_WORDS or len(text) > 100 or not text[:1].isalpha():
        return None
    languages = (language for language in _TABLES if (language, text) != ("da", "tres"))
    numbers = {_value(text, language, has_accents=False) for language in languages} - {None}
    return numbers.pop() if len(numbers) == 1 else None


def has_a_number_word(text: str) -> bool:
    return any(spelt_numbers(text)) or any(number_in_words(words) is not None for words in (text, *text.split()[:1]))


def has_one_meaning(text: str) -> bool:
    """Says whether a plain text that spells a number can be nothing else. Accents count: två is 2, and TVA is a tax."""
    if _TWO_MEANINGS.fullmatch(text):
        return False
    numbers = {_value(text, language, has_accents=True) for language in _TABLES} - {None}
    return len(numbers) == 1 or CHINESE.fullmatch(text) is not None


@cache
def _words(language: str, has_accents: bool) -> dict[str, int]:
    table = _TABLES[language] if has_accents else folded(_TABLES[language])
    units, tens, hundreds, thousand, million, joint = table.split(";")
    rows = (
        enumerate(units.split()),
        zip(range(20, 100, 10), tens.split(), strict=True),
        zip(range(100, 1000, 100), hundreds.split(), strict=False),
        [(1000, thousand), (10**6, million), (_JOINT, joint)],
    )
    return {word: number for row in rows for number, forms in row for word in forms.split("/") if word}


def _splits(letters: str, words: dict[str, int]) -> list[int] | None:
    """Cuts the letters into number words, the longest first."""
    if not letters:
        return []
    for end in range(min(len(letters), 18), 0, -1):
        if letters[:end] in words and (rest := _splits(letters[end:], words)) is not None:
            return [words[letters[:end]], *rest]
    return None


def _value(text: str, language: str, *, has_accents: bool) -> int | None:
    parts = _splits(re.sub(r"(?<=\w)[ -](?=\w)", "", text), _words(language, has_accents))
    if not parts or _JOINT in (parts[0], parts[-1]) or (0 in parts and len(parts) > 1):
        return None
    for at in range(len(parts) - 2, 0, -1) if language in _UNITS_FIRST else ():
        if parts[at] == _JOINT and 0 < parts[at - 1] < 10 and 20 <= parts[at + 1] < 100:
            parts[at - 1 : at + 2] = [parts[at + 1], _JOINT, parts[at - 1]]
    total = group = 0
    room = 1000  # what may still be added to the group
    scale = 10**9
    for number in (part for part in parts if part != _JOINT):
        if 1000 <= number < scale and group < 1000:
            total += (group or 1) * number
            scale = number
            group = 0
            room = 1000
        elif number == 100 and 0 < group < 20:
            group *= 100
            room = 100
        elif number < room:
            group += number
            is_twenty_wide = language == "fr" and number in (60, 80)  # soixante-douze
            room = 100 if number >= 100 else 20 if is_twenty_wide else 10 if number >= 20 else 0
        else:
            return None
    return total + group
