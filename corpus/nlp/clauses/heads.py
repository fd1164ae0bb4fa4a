"""Which words of a dependency parse head a clause of the Penn Treebank.

The treebank marks every tensed clause, and an untensed one only as SBAR: when a subordinator or a wh-word opens it, or
when it has a gap for the noun or adjective before it ("a book to read", "easy to follow").
"""

from corpus.nlp.clauses.tree import AUXILIARY_RELATIONS, NOMINATIVE_PRONOUNS, WH_TAGS, ClauseParseNode

# Verbs whose complement is a bare infinitive, which a tagger easily takes for a present tense.
CAUSATIVE_VERBS = "help helps helped helping make makes made making let lets letting watch watches watched watching"
# Nouns whose infinitive is their complement, not a relative clause.
COMPLEMENT_NOUNS = """ability agreement attempt attempts authority bid campaign capacity chance chances commitment
    courage decision desire determination duty effort efforts failure freedom incentive incentives inability intent
    intention invitation liberty motion move need obligation offer opportunities opportunity option order permission
    plan plans power pressure promise proposal refusal reluctance request responsibility right rights temptation
    tendency urge willingness"""
# Nouns whose infinitive stands for "in which to", "at which to" and the like.
ADVERBIAL_NOUNS = "way ways place places time reason reasons means room method methods"
TOUGH_ADJECTIVES = """easy easier easiest hard harder hardest difficult tough tougher impossible fun simple expensive
    cheap pleasant painful interesting enjoyable"""
SUBORDINATORS = "while whilst although though if unless whether when once"
OBJECT_RELATIONS = ("dobj", "ccomp", "xcomp", "attr", "acomp", "oprd")


def is_clause_head(node: ClauseParseNode) -> bool:
    if node.relation == "ROOT":
        return True
    if node.relation in AUXILIARY_RELATIONS or node.relation == "punct":
        return False
    subject = node.subject
    if node.subordinator:
        return node.subordinator.word != "with" or bool(subject and node.is_tensed)
    if subject and subject.word in NOMINATIVE_PRONOUNS:
        return True
    if not node.is_verb:
        return bool(subject) and node.relation == "relcl"
    if _starts_with_wh_word(node):
        return True
    if node.relation == "conj":
        # Without a subject of its own it is a second verb phrase in the same clause.
        return subject is not None and not (subject.word in ("all", "both", "each") and not subject.children)
    if node.is_tensed:
        if not subject:
            return node.relation in ("ccomp", "parataxis", "relcl", "csubj")
        is_bare_infinitive = node.relation == "ccomp" and node.tag == "VBP" and not node.find_child(AUXILIARY_RELATIONS)
        return not (is_bare_infinitive and node.head.word in CAUSATIVE_VERBS.split())
    if node.is_infinitive:
        return _is_subordinate_infinitive(node)
    return node.relation == "pcomp" and node.head.word in SUBORDINATORS.split()


def _starts_with_wh_word(verb: ClauseParseNode) -> bool:
    """Return whether a wh-word opens the clause of `verb`.

    One before a higher verb opens that verb's: "what I want to do".
    """
    first = verb.first
    if first.relation == "prep" and first.children:
        first = first.children[0].first
    if first.tag not in WH_TAGS or first.i < verb.head.i < verb.i:
        return False
    return next(ancestor for ancestor in first.iterate_to_root() if ancestor.is_verb) is verb


def _is_subordinate_infinitive(verb: ClauseParseNode) -> bool:
    head = verb.head
    if head.word == "order" and head.head.word == "in":
        return True
    neighbours = (head, *head.children)
    if verb.relation in ("relcl", "acl"):
        if head.word in COMPLEMENT_NOUNS.split():
            return False
        return head.word in ADVERBIAL_NOUNS.split() or any(node.is_rank for node in neighbours) or _lacks_object(verb)
    follows_tough_adjective = any(node.i == verb.first.i - 1 and _is_tough_adjective(node) for node in neighbours)
    return follows_tough_adjective and _lacks_object(verb)


def _is_tough_adjective(adjective: ClauseParseNode) -> bool:
    return adjective.word in TOUGH_ADJECTIVES.split() or any(child.word == "too" for child in adjective.children)


def _lacks_object(verb: ClauseParseNode) -> bool:
    has_stranded_preposition = any(child.relation == "prep" and not child.children for child in verb.children)
    return has_stranded_preposition or not verb.find_child(OBJECT_RELATIONS)
