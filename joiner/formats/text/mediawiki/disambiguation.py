"""Recognise disambiguation pages by their templates: those listed here, and the dump's own."""

import re
from collections import defaultdict

from joiner.formats.text.mediawiki.site import name_key
from joiner.formats.text.mediawiki.tags import strip_extensions, strip_nested
from joiner.formats.text.mediawiki.xml import WikiPage

_CALL = re.compile(r"\{\{(?<!\{\{\{)([^{}|#]{1,80}+)[|}]")  # `{{{dab}}}` is a parameter
_LISTED = re.compile(r"^\*++[ ']*+\[\[:?([^\[\]|:\n]++):([^\[\]|\n]++)", re.MULTILINE)
_NOT_INCLUDED = re.compile(r"<noinclude>.*?(?:</noinclude>|\Z)|</?includeonly>", re.I | re.S)
_ONLY_INCLUDED = re.compile(r"<onlyinclude>(.*?)(?:</onlyinclude>|\Z)", re.I | re.S)
_BRACES = re.compile(r"\{\{(?=([^|}]{0,80}))|\}\}")
_NAMESPACE_TEST = re.compile(r"\s*(?:#\w+:\s*\{\{\s*NAMESPACE|[Mm]ain other)")


class Disambiguation:
    """One wiki's disambiguation templates. Each applies to the pages after its definition."""

    def __init__(self, wiki: str) -> None:
        # The English names are copied to most wikis.
        self._templates = {
            name
            for code in ("en", wiki)
            if code in TEMPLATES
            for name in TEMPLATES[code].split("|")
        }
        self._families = tuple(name[:-1] for name in self._templates if name.endswith("*"))
        # Redirects to templates that are not yet known to mark disambiguation pages, by target.
        self._redirects: dict[str, list[str]] = defaultdict(list)

    def marks(self, text: str) -> bool:
        # The second test is slower, but it ignores a template that is quoted or commented out.
        return self._mentioned(text) and self._mentioned(strip_extensions(text))

    def learn(self, page: WikiPage, redirect: str | None) -> None:
        """Learn any disambiguation templates that a page outside the articles defines or lists."""
        prefix, _, name = map(name_key, page.title.partition(":"))
        if name == "disambiguationspage" and (page.namespace == "8" or prefix == "mediawiki"):
            for namespace, template in _LISTED.findall(strip_extensions(page.text)):
                if name_key(namespace) in page.site.template_prefixes:
                    self._add(name_key(template))
        elif page.namespace == "10" or prefix in page.site.template_prefixes:
            if redirect is None:
                if self._mentioned(page.text) and self._mentioned(self._always_shown(page.text)):
                    self._add(name)
            elif self._known(target := _template_key(redirect)):
                self._add(name)
            else:
                self._redirects[target].append(name)

    def _always_shown(self, template: str) -> str:
        """Return what a template is sure to put in an article, whatever its parameters are."""

        def may_hide(call: re.Match[str]) -> bool:
            return not (_NAMESPACE_TEST.match(call[1]) or self._known(_template_key(call[1])))

        text = "".join(_ONLY_INCLUDED.findall(template)) or template
        text = strip_extensions(_NOT_INCLUDED.sub("", text))
        return strip_nested(text, _BRACES, unwanted=may_hide)

    def _add(self, name: str) -> None:
        self._templates.update([name, *self._redirects.pop(name, ())])

    def _known(self, name: str) -> bool:
        return name in self._templates or name.startswith(self._families)

    def _mentioned(self, text: str) -> bool:
        names = map(_template_key, set(_CALL.findall(text)))
        return "__DISAMBIG__" in text or any(map(self._known, names))


def _template_key(written: str) -> str:
    return name_key(written.rpartition(":")[2])


# By wiki code; `*` stands for any ending. Most names are from older copies of each wiki's
# MediaWiki:Disambiguationspage, such as Pywikibot's.
TEMPLATES = {
    "en": "disambiguation|disambig|disamb|dab|disambiguation cleanup|disambig-cleanup|geodis"
    "|hndis|hndis-cleanup|numberdis|mathdab|schooldis|hospitaldis|roaddis|mil-unit-dis"
    "|letter-numbercombdisambig|letter-number combination disambiguation"
    "|letter–number combination disambiguation|airport disambiguation|biology disambiguation"
    "|call sign disambiguation|caselaw disambiguation|chinese title disambiguation"
    "|genus disambiguation|hospital disambiguation|human name disambiguation"
    "|mathematical disambiguation|military unit disambiguation|number disambiguation"
    "|place name disambiguation|road disambiguation|school disambiguation"
    "|species latin name disambiguation|station disambiguation|taxonomy disambiguation"
    "|callsigndis|dab-cleanup|disamb-cleanup|bio-dab|geodab|hndab|numdab|letter disambig"
    "|molformdisambig|chemistry disambiguation|species latin name abbreviation disambiguation",
    "af": "dubbelsinnig",
    "als": "begriffsklärung",
    "an": "desambig",
    "ar": "توضيح|صفحة توضيح",
    "arc": "ܕ",
    "arz": "توضيح|صفحة توضيح",
    "ast": "dixebra",
    "av": "неоднозначность",
    "ay": "desambiguación",
    "az": "dəqiqləşdirmə",
    "ba": "күп мәғәнәлелек",
    "bar": "begriffsklärung",
    "bcl": "clarip",
    "be": "неадназначнасць",
    "be-tarask": "неадназначнасьць|неадназначнасць",
    "bg": "пояснение",
    "bn": "দ্ব্যর্থতা নিরসন",
    "br": "hvlstumm|digejañ|digejañ anvioù-badez|disheñvelout|disheñvelout *",
    "bs": "čvor",
    "ca": "desambiguació|acrònim|biografies|desambigua|onomàstica|desambigcurta",
    "cdo": "gì-ngiê",
    "ceb": "giklaro",
    "crh": "çoq manalı",
    "cs": "rozcestník|rozcestník *",
    "cu": "мъногосъмыслиѥ",
    "cy": "anamrwysedd|gwahaniaethu",
    "da": "flertydig",
    "de": "begriffsklärung|bks",
    "dsb": "wěcejwóznamowosć",
    "el": "αποσαφήνιση|αποσαφ",
    "eo": "apartigilo",
    "es": "desambiguación|desambiguacion|desambig|des",
    "et": "täpsustuslehekülg|täpsustus",
    "eu": "argipen",
    "ext": "desambiguáncia",
    "fa": "ابهام\u200cزدایی|ابهام زدایی",
    "fi": "täsmennyssivu|täsmennyssivu/sukunimi",
    "fiu-vro": "täpsüstüslehekülg",
    "fo": "fleiri týdningar",
    "fr": "homonymie|patronymie|toponymie|sigle|bandeau standard pour page d'homonymie"
    "|arrondissements homonymes|batailles homonymes|cantons homonymes|internationalisation"
    "|isomérie|paronymie|patronyme|personnes homonymes|unités homonymes|villes homonymes"
    "|communes françaises homonymes|gouvernements homonymes|titres homonymes|saints homonymes"
    "|guerres homonymes|films homonymes|édifices religieux homonymes|homonymie *|patronyme *",
    "frp": "homonimos",
    "fur": "disambiguazion",
    "fy": "tfs|neibetsjuttings",
    "ga": "idirdhealú",
    "gan": "扤清楚",
    "gd": "soilleireachadh",
    "gl": "homónimos",
    "gv": "reddaghey",
    "haw": "huaʻōlelo puana like",
    "he": "פירושונים",
    "hi": "बहुविकल्पी शब्द",
    "hr": "preusmjerenje u razdvojbu|razdvojba|razdvojba1|nova razdvojba",
    "hsb": "wjacezmyslnosć",
    "ht": "menm non",
    "hu": "egyért|egyert|egyért-redir|egyértelműsítő lap|egyértelműsítő",
    "hy": "երկիմաստ",
    "id": "disambiguasi|disingkat|disambig nama|disambig tempat|disambig-bandara|disambig suku"
    "|disambig karya|disambig sekolah|disambig sejarah|disambig bandara|disambig olahraga",
    "io": "homonimo",
    "is": "aðgreining",
    "it": "disambigua|sigla2|sigla3|sigla4",
    "ja": "aimai|曖昧さ回避|人名の曖昧さ回避|地名の曖昧さ回避",
    "ka": "მრავალმნიშვნელოვანი|მრავმნიშ",
    "kab": "asefham",
    "kg": "bisongidila",
    "kn": "ದ್ವಂದ್ವ ನಿವಾರಣೆ",
    "ko": "동음이의|동명이인|동음이의어",
    "krc": "кёб магъаналы",
    "ku": "cudakirin",
    "kw": "klerheans",
    "la": "discretiva|disnomen",
    "lb": "homonymie|homonymie *",
    "li": "verdudeliking|verdudelikingpazjena|vp",
    "lmo": "desambiguació",
    "ln": "bokokani",
    "lt": "daugiareikšmis|nuorodinis",
    "lv": "nozīmju atdalīšana",
    "mg": "pejy mitovy anarana",
    "mk": "појаснување",
    "mn": "салаа утгатай",
    "ms": "nyahkekaburan",
    "mt": "diżambigwazzjoni",
    "mzn": "گجگجی بایری",
    "nap": "disambigua",
    "nds": "mehrdüdig begreep",
    "nds-nl": "dv",
    "nl": "dp|dpintro|doorverwijspagina|dp2|dp-intro",
    "nn": "fleirtyding|tobokstavforkorting|pekerside|peikar",
    "no": "peker|pekerside|tobokstavsforkortelse|trebokstavsforkortelse|flertydig",
    "nov": "desambig",
    "nrm": "page dé frouque",
    "oc": "omonimia",
    "pl": "ujednoznacznienie|disambrulers|disambigc|strona ujednoznaczniająca",
    "pms": "gestion dij sinònim",
    "pt": "desambiguação|desambig|desambig-ini",
    "qu": "sut'ichana qillqa|sjm",
    "rm": "sclerir noziun",
    "rmy": "dudalipen",
    "ro": "dezambiguizare|dez|dezamb|persoane omonime|deznume|dezgeo",
    "ru": "неоднозначность|многозначность|islanddis|metrodis|mondis|mountaindis|coorddis"
    "|moviedis|churchdis|lakedis|placedis|stationdis|militarydis|riverdis|monumdis|shipdis",
    "sc": "disambigua",
    "scn": "disambigua|sigla2|sigla3",
    "sh": "višeznačna odrednica|razdvojba|razvrstavanje|vzo|višeznačnost|homograf|radzvojba|čvor",
    "sk": "rozlišovacia stránka",
    "sl": "razločitev|disambig-ship|disambig-unit",
    "sq": "kthjellim",
    "sr": "вишезначна одредница|вишезначна|višeznačna odrednica",
    "srn": "dp",
    "stq": "begriepskläärenge",
    "sv": "förgrening|gren|ortsförgrening|namnförgrening|robotskapad förgrening|betydelselista"
    "|gaffel|förgreningssida|3lc|trebokstavsförkortning|tladisambig|4la|trebokstavsförgrening"
    "|grensida|namngrensida|flertydig|fyrbokstavsförgrening",
    "sw": "maana",
    "ta": "பக்கவழி நெறிப்படுத்தல்",
    "te": "అయోమయ నివృత్తి|వివరమైన అయోమయ నివృత్తి",
    "tg": "ибҳомзудоӣ|рафъи ибҳом",
    "th": "แก้กำกวม|คำกำกวม",
    "tl": "paglilinaw",
    "to": "fakaʻuhingakehe",
    "tr": "anlam ayrımı|anlam ayrım|kişi adları (anlam ayrımı)|yerleşim yerleri (anlam ayrımı)"
    "|kısaltmalar (anlam ayrımı)|coğrafya (anlam ayrımı)|sayılar (anlam ayrımı)",
    "uk": "неоднозначність|disambigg|disambign|багатозначність",
    "vec": "disambigua",
    "vi": "trang định hướng|định hướng",
    "vls": "db|dp|dpintro",
    "vo": "telplänov",
    "wa": "omonimeye",
    "war": "pansayod",
    "wo": "bokktekki",
    "yi": "באדייטען",
    "zea": "dp|deurverwiespagina",
    "zh": "消歧义|消歧義|消歧义页|消歧義頁|chemdab|isomerdab",
    "zh-classical": "釋義|消歧義",
    "zh-min-nan": "khu-pia̍t-ia̍h|khpi",
    "zh-yue": "搞清楚",
}
