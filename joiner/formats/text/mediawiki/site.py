"""One wiki's namespaces and interwiki prefixes, including those that its dump does not list."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from joiner.formats.graphs.languages import wiki_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SUBJECTS = _words("user project file image mediawiki template help category")
CANONICAL_NAMESPACES = (
    _SUBJECTS | {f"{name} talk" for name in _SUBJECTS} | _words("media special talk wikipedia")
)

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

# The language codes of Wikipedia's editions. They are listed, because a pattern for short prefixes
# would also match a title such as "CSI: Miami".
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


_FILE, _TEMPLATE, _CATEGORY = "6", "10", "14"
_NUMBERS = {"file": _FILE, "image": _FILE, "template": _TEMPLATE, "category": _CATEGORY}


def name_key(name: str) -> str:
    """Spell a namespace, an interwiki prefix or a template for comparison."""
    return " ".join(name.replace("_", " ").split()).lower()


@dataclass(frozen=True)
class Site:
    language: str  # the code of its Wikipedia
    case_sensitive: bool
    namespaces: frozenset[str]  # all but that of the articles
    hidden_prefixes: frozenset[str]  # a link with one of these shows nothing in the running text
    template_prefixes: frozenset[str]

    @classmethod
    def create(cls, language: str, namespaces: Mapping[str, str], case_sensitive: bool) -> Self:
        """`namespaces` gives the number of each name that the dump lists. It lists no aliases."""
        from mwconstants.constants.c_namespaces import NAMESPACE_ALIASES

        wiki = wiki_of(language.lower())
        listed = {name_key(name): number for name, number in namespaces.items() if name.strip()}
        numbers = _NUMBERS | listed
        known = {wiki_of(code): names for code, names in NAMESPACE_ALIASES.items()}
        for name, about in known.get(wiki, {}).items():
            # Another wiki in this language need not have Wikipedia's portals and drafts.
            canonical = name_key(about.get("canonical", name))
            if number := listed.get(name_key(name)) or _NUMBERS.get(canonical):
                aliases = map(name_key, [name, *about.get("aliases", ())])
                numbers = dict.fromkeys(aliases, number) | numbers
        unseen = {name for name, number in numbers.items() if number in (_FILE, _CATEGORY)}
        return cls(
            wiki,
            case_sensitive,
            frozenset(numbers) | CANONICAL_NAMESPACES,
            (CODES - {wiki}) | unseen,
            frozenset(name for name, number in numbers.items() if number == _TEMPLATE),
        )
