"""How the letters of each script are spelt in Latin letters. Letters that are not listed are left to `anyascii`."""

import unicodedata
from functools import cache

# A letter, its usual spelling, and then the others; `-` is no letter at all. Accents are gone by now, so й is и.
_CYRILLIC = (
    "а a, б b, в v w ff f u, г g h gh, ґ g, д d, е e ye ie je yo io jo o, є ye ie je e, ж zh j z g, з z s, "
    "и i y j yi -, і i y yi ji j, к k c ck q, кс ks x, л l, м m, н n, о o, п p, р r, с s, т t, у u ou oo w, ф f ph, "
    "х kh h ch x, ц ts c tz z cz, ч ch c tch tsch cz, ш sh s sch ch sz, щ shch sch sc shh sht szcz, ъ - a u y, "
    "ы y i, ь - i y j, э e, ю yu iu ju u you iou, я ya ia ja a, ј j y i, љ lj, њ nj, ђ dj d, ћ c ch, џ dz dzh j"
)
_GREEK = (
    "α a, αι ai e, αυ av af au, β v b, γ g y gh, γγ ng gg g, γκ gk g ng, δ d dh, ε e, ει ei i, ευ ev ef eu, ζ z, "
    "η i e h, θ th, ι i y j, κ k c, λ l, μ m, μπ b mp mb, ν n, ντ nt d nd, ξ x ks, ο o, οι oi i, ου ou u oo, π p, "
    "ρ r, σ s, τ t, τζ tz j, υ y i u, φ f ph, χ ch h kh x, ψ ps, ω o"
)
_ARABIC = (
    "ا a e i o u aa -, ب b p, پ p, ت t, ث th s t, ج j g dj, چ ch, ح h, خ kh, د d, ذ dh z th d, ر r, ز z, ژ zh j, "
    "س s, ش sh ch sch, ص s, ض d z dh, ط t, ظ z dh th, ع a - e i o u aa, غ gh g, ف f ph, ق q k g gh c, ك k c, گ g, "
    "ل l, م m, ن n, ه h a e t ah eh, و u w ou oo o v, ي i y ee ei ai ay ey e ie a iy, ء - a, "
    "ٹ t, ڈ d, ڑ r, ں n, ھ h, ہ h a ah, ے e ay ai, ە e a, ۆ o, ێ e, ڤ v, عبدال abdal abdul abdel abdol abdu abd"
)
_HEBREW = (
    "א a e i o -, ב b v, ג g j, ד d, ה h a ah e, ו v o u w, ז z, ח ch h kh, ט t, י i y ei ai e, כ k ch kh c, "
    "ך k ch kh, ל l, מ m, ם m, נ n, ן n, ס s, ע a e o -, פ p f ph, ף f ph, צ ts tz z, ץ ts tz z, ק k c q, ר r, "
    "ש sh s, ת t th"
)
_DEVANAGARI = (
    "अ a, आ a aa, इ i, ई i ee, उ u, ऊ u oo, ऋ ri, ए e, ऐ ai, ओ o, औ au ou, ा a aa, ि i ee y, ी i ee y, ु u oo, "
    "ू u oo, ृ ri ru, े e ay, ै ai ei, ो o, "
    "ौ au ou ow, ं n m ng -, ँ n -, ः h -, ् -, ़ -, क k c q, ख kh, ग g, घ gh, "
    "ङ n ng, च ch c, छ chh ch, ज j z, झ jh, ञ n y, ट t, ठ th, ड d r, ढ dh rh, ण n, त t th, थ th, द d dh, ध dh, न n, "
    "प p, फ ph f, ब b v, भ bh, म m, य y i, र r, ल l, "
    "ळ l, व v w b, श sh s, ष sh s, स s, ह h gh, क्ष ksh x, ज्ञ gy jn dny"
)
# The letters of a syllable: its start, its vowel and its end.
_HANGUL = (
    "ᄀ g k, ᄁ kk gg, ᄂ n, ᄃ d t, ᄄ tt, ᄅ r l -, ᄆ m, ᄇ b p, ᄉ s sh, ᄊ ss, ᄋ -, ᄌ j ch, ᄎ ch, ᄏ k, ᄐ t, "
    "ᄑ p, ᄒ h, "
    "ᅡ a ah ar, ᅢ ae ai, ᅣ ya, ᅥ eo u o uh ou, ᅦ e ae, ᅧ yeo yu yo you eo, ᅨ ye, ᅩ o oh, "
    "ᅪ wa, ᅬ oe oi, ᅭ yo, ᅮ u oo woo, "
    "ᅯ wo, ᅱ wi, ᅲ yu yoo you, ᅳ eu u, "
    "ᅴ ui ee i, ᅵ i ee, ᆨ k g ck, ᆫ n, ᆯ l, ᆷ m, ᆸ p b, ᆼ ng, "
    "이 i lee yi rhee li, 임 im lim yim, 노 no noh roh, 유 yu yoo ryu you"
)
# Read differently as a family name.
_HAN = (
    "曾 zeng, 单 shan dan, 單 shan dan, 解 xie jie, 仇 qiu chou, 朴 piao pu, 查 zha cha, 区 ou qu, "
    "乐 le yue, 樂 le yue, 翟 zhai di, 覃 qin tan, 缪 miao mou, 盖 ge gai, 沈 shen, 长 chang zhang, "
    "吕 lu lv lyu, 呂 lu lv lyu"
)
_INDIC = range(0x900, 0xD80)  # these scripts have their letters in the same order
_VIRAMA = "्"
_ABJADS = ("ARABIC", "HEBREW")


@cache
def _listed() -> dict[str, list[str]]:
    entries = ", ".join([_CYRILLIC, _GREEK, _ARABIC, _HEBREW, _DEVANAGARI, _HANGUL, _HAN]).split(", ")
    rows = (unicodedata.normalize("NFKD", entry).split(" ") for entry in entries)
    return {letters: [latin.strip("-") for latin in spellings] for letters, *spellings in rows}


@cache
def script_of(letter: str) -> str:
    return "INDIC" if ord(letter) in _INDIC else unicodedata.name(letter, "?").split()[0]


def omits_vowels(word: str) -> bool:
    return script_of(word[0]) in _ABJADS


def is_syllabic(word: str) -> bool:
    return script_of(word[0]) in ("CJK", "HANGUL")


def letters_of(word: str) -> list[str]:
    """Cut a word into letters, and the groups of letters that are spelt as one."""
    word = "".join(chr(0x900 + ord(letter) % 0x80) if ord(letter) in _INDIC else letter for letter in word)
    letters = []
    at = 0
    while at < len(word):
        size = next((size for size in (5, 3, 2) if _is_group(word, at, size)), 1)
        letters.append(word[at : at + size])
        at += size
    return letters


def _is_group(word: str, at: int, size: int) -> bool:
    if at + size > len(word) or word[at : at + size] not in _listed():
        return False
    return script_of(word[at]) != "HANGUL" or not "\u11a8" <= word[at + size : at + size + 1] <= "\u11ff"


@cache
def spellings(letter: str) -> list[str]:
    """The usual one comes first."""
    from anyascii import anyascii

    return _listed().get(letter) or ["".join(filter(str.isalnum, anyascii(letter).lower()))]


def romanised(word: str) -> str:
    """The usual spelling of each letter. Arabic and Hebrew stay without the vowels that they do not write."""
    letters = letters_of(word)
    spelt = []
    for letter, following in zip(letters, [*letters[1:], ""], strict=True):
        has_vowel = "क" <= letter[-1] <= "ह" or letter == "़"  # an Indic consonant, unless a sign follows
        is_sounded = bool(following) and not ("ा" <= following <= _VIRAMA or following == "़")
        spelt.append(spellings(letter)[0] + "a" * (has_vowel and is_sounded))
    return "".join(spelt) or word
