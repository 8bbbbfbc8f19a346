"""Whole numbers in the words of European languages other than English."""

import re
from functools import cache

from assay.data_gate.values.calendar_words import folded

# For each language: 0 to 19, the tens from 20, the hundreds from 100, thousand, million, and the word that joins them.
# A slash parts the forms of one number.
_TABLES = {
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
_JOINT = -1


def number_in_words(text: str) -> int | None:
    """Returns the number that all of a plain text spells. Danish tres is 60, but alone it is the far more usual 3."""
    text = folded(text)
    if text in _OTHER_WORDS or len(text) > 100 or not text[:1].isalpha():
        return None
    letters = re.sub(r"(?<=\w)[ -](?=\w)", "", text)
    numbers = {_value(letters, language) for language in _TABLES if (language, text) != ("da", "tres")} - {None}
    return numbers.pop() if len(numbers) == 1 else None


@cache
def _words(language: str) -> dict[str, int]:
    units, tens, hundreds, thousand, million, joint = folded(_TABLES[language]).split(";")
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


def _value(letters: str, language: str) -> int | None:
    parts = _splits(letters, _words(language))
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
