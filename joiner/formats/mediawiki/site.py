"""What the names in one wiki's markup mean, with those that its dump does not list."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


def names_in(table: Mapping[str, str], language: str) -> frozenset[str]:
    """Return a language's names and the English ones, which work in every wiki."""
    return frozenset(table["en"].split("|") + table.get(language, table["en"]).split("|"))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBJECTS = _words("user project file image mediawiki template help category")
CANONICAL_NAMESPACES = (
    _SUBJECTS | {f"{name} talk" for name in _SUBJECTS} | _words("media special talk wikipedia")
)

FILE_AND_CATEGORY_ALIASES = {
    "en": "file|image|category",
    "ar": "ملف|صورة|تصنيف",
    "bg": "файл|картинка|категория",
    "ca": "fitxer|imatge|categoria",
    "cs": "soubor|obrázok|kategorie",
    "da": "fil|billede|kategori",
    "de": "datei|bild|kategorie",
    "el": "αρχείο|εικόνα|κατηγορία",
    "es": "archivo|imagen|categoría",
    "fa": "پرونده|تصویر|رده",
    "fi": "tiedosto|kuva|luokka",
    "fr": "fichier|catégorie",
    "he": "קובץ|תמונה|קטגוריה|קט",
    "hu": "fájl|kép|kategória",
    "id": "berkas|gambar|kategori",
    "it": "immagine|categoria",
    "ja": "ファイル|画像|カテゴリ",
    "ko": "파일|그림|분류",
    "nb": "fil|bilde|kategori",
    "nl": "bestand|afbeelding|categorie",
    "pl": "plik|grafika|kategoria",
    "pt": "ficheiro|arquivo|imagem|categoria",
    "ro": "fișier|fişier|imagine|categorie",
    "ru": "файл|изображение|категория|к",
    "sr": "датотека|слика|datoteka|slika|категорија|kategorija",
    "sv": "fil|bild|kategori",
    "tr": "dosya|resim|kategori",
    "uk": "файл|зображення|изображение|категорія|категория",
    "vi": "tập tin|hình|thể loại",
    "zh": "文件|档案|檔案|图像|圖像|图片|圖片|分类|分類",
}

DISAMBIGUATION_TEMPLATES = {
    "en": "disambiguation|disambig|disamb|dab|disambiguation cleanup|disambig-cleanup|geodis|hndis"
    "|hndis-cleanup|numberdis|mathdab|schooldis|hospitaldis|roaddis|mil-unit-dis"
    "|letter-numbercombdisambig|letter-number combination disambiguation"
    "|letter–number combination disambiguation|airport disambiguation|biology disambiguation"
    "|call sign disambiguation|caselaw disambiguation|chinese title disambiguation"
    "|genus disambiguation|hospital disambiguation|human name disambiguation"
    "|mathematical disambiguation|military unit disambiguation|number disambiguation"
    "|place name disambiguation|road disambiguation|school disambiguation"
    "|species latin name disambiguation|station disambiguation|taxonomy disambiguation",
    "ar": "توضيح|صفحة توضيح",
    "arz": "توضيح|صفحة توضيح",
    "bg": "пояснение",
    "ca": "desambiguació|acrònim|biografies",
    "ceb": "giklaro",
    "cs": "rozcestník",
    "da": "flertydig",
    "de": "begriffsklärung",
    "el": "αποσαφήνιση",
    "eo": "apartigilo",
    "es": "desambiguación|desambiguacion|desambig|des",
    "eu": "argipen",
    "fa": "ابهام\u200cزدایی|ابهام زدایی",
    "fi": "täsmennyssivu",
    "fr": "homonymie|patronymie|toponymie|sigle|bandeau standard pour page d'homonymie",
    "he": "פירושונים",
    "hu": "egyért",
    "id": "disambiguasi",
    "it": "disambigua",
    "ja": "aimai|曖昧さ回避|人名の曖昧さ回避|地名の曖昧さ回避",
    "ko": "동음이의|동명이인",
    "nb": "peker|pekerside",
    "nl": "dp|dpintro|doorverwijspagina",
    "pl": "ujednoznacznienie",
    "pt": "desambiguação|desambig",
    "ro": "dezambiguizare",
    "ru": "неоднозначность|многозначность",
    "sr": "вишезначна одредница",
    "sv": "förgrening|gren|ortsförgrening|namnförgrening|robotskapad förgrening",
    "tr": "anlam ayrımı",
    "uk": "неоднозначність|disambigg",
    "vi": "trang định hướng|định hướng",
    "war": "pansayod",
    "zh": "消歧义|消歧義|消歧义页|消歧義頁",
}

REDIRECT_WORDS = _words("""
    redirect weiterleitung redirection redirección redireccion redirecionamento rinvia rinvio
    doorverwijzing patrz przekieruj tam omdirigering ohjaus uudelleenohjaus přesměruj átirányítás
    redirecteaza yönlendirme yönlendi̇rme yönlendir alih đổi ανακατευθυνση перенаправление перенапр
    перенаправлення пренасочване виж преусмери تحويل تغییرمسیر تغییر_مسیر הפניה 転送 リダイレクト
    重定向 넘겨주기 เปลี่ยนทาง पुनर्प्रेषित अनुप्रेषित
""")

# Wikimedia's other projects, and the commonest of the other sites that a link can name.
INTERWIKI_PREFIXES = _words("""
    w wp wikt wiktionary s wikisource q wikiquote b wikibooks n wikinews v wikiversity voy
    wikivoyage c commons d wikidata m meta mw species wikispecies wmf foundation doi hdl arxiv rfc
""")

# The prefixes of Wikipedia's editions. A pattern would take "CSI: Miami" for one.
CODES = _words("""
    aa ab ace ady af ak als alt am an ang ar arc ary arz as ast av ay az azb ba ban bar bat-smg bcl
    be be-tarask be-x-old bg bh bi bjn bm bn bo bpy br bs bug bxr ca cbk-zam cdo ce ceb ch cho chr
    chy ckb co cr crh cs csb cu cv cy da de diq dsb dty dv dz ee el eml en eo es et eu ext fa ff fi
    fiu-vro fj fo fr frp frr fur fy ga gag gan gd gl glk gn gom got gsw gu gv ha hak haw he hi hif
    ho hr hsb ht hu hy hyw hz ia id ie ig ii ik ilo inh io is it iu ja jam jbo jv ka kaa kab kbd kg
    ki kj kk kl km kn ko koi kr krc ks ksh ku kv kw ky la lad lb lbe lez lfn lg li lij lld lmo ln lo
    lrc lt ltg lv lzh mai map-bms mdf mg mh mhr mi min minnan mk ml mn mo mr mrj ms mt mus mwl my
    myv mzn na nah nan nap nb nds nds-nl ne new ng nl nn no nov nrm nso nv ny oc olo om or os pa pag
    pam pap pcd pdc pfl pi pih pl pms pnb pnt ps pt qu rm rmy rn ro roa-rup roa-tara ru rue rup rw
    sa sah sat sc scn sco sd se sg sgs sh shn si simple sk sl sm sn so sq sr srn ss st stq su sv sw
    szl ta tcy te tet tg th ti tk tl tn to tokipona tpi tr ts tt tum tw ty tyv udm ug uk ur uz ve
    vec vep vi vls vo vro wa war wo wuu xal xh xmf yi yo yue za zea zh zh-classical zh-cn zh-min-nan
    zh-tw zh-yue zu
""")


_FILE, _CATEGORY = "6", "14"


def name_key(name: str) -> str:
    """Spell a namespace, an interwiki prefix or a template for comparison."""
    return " ".join(name.replace("_", " ").split()).lower()


@dataclass(frozen=True)
class Site:
    language: str
    case_sensitive: bool
    namespaces: frozenset[str]  # all but that of the articles
    unseen_prefixes: frozenset[str]  # a link with one of these shows nothing in the running text
    disambiguation_templates: frozenset[str]

    @classmethod
    def create(cls, language: str, namespaces: Mapping[str, str], case_sensitive: bool) -> Self:
        """`namespaces` gives the number of each name that the dump lists."""
        language = language.lower().partition("-")[0]
        listed = {name_key(name): number for name, number in namespaces.items() if name.strip()}
        unseen = {name for name, number in listed.items() if number in (_FILE, _CATEGORY)}
        unseen |= names_in(FILE_AND_CATEGORY_ALIASES, language)
        return cls(
            language,
            case_sensitive,
            frozenset(listed) | unseen | CANONICAL_NAMESPACES,
            (CODES - {language}) | unseen,
            names_in(DISAMBIGUATION_TEMPLATES, language),
        )
