"""Every constant that steers the search, with its reason."""

from typing import NamedTuple

# Description lengths, in bits. A literal also pays for the choice of its key and of its value, so
# that wide data must show more evidence.
KEY = 1.0  # that the literal is about a key of the data, and not about boxes
PAIR_OF_VALUES = 1.65  # just over one of three values: color(O2,red) reads better where both fit
BOXES = 4.8  # a dozen everyday predicates share half of the prior
RARE = 2.0  # the others are a quarter as likely
GROUPING = 5.9  # just over a specialised predicate: between equals, the one without groups wins
OWN_PREDICATE = -0.5  # between equals, the user's own predicate wins
CUTOFF = 3.0  # one of about eight distinguishable places; less where a number has fewer values
SPECIALISED, NARROW_CUTOFF = 0.9, 2.0  # "touching" is rarer than "near", but leaves less to choose
WRITTEN_OUT = 1.0  # between equals, a named predicate wins over a comparison or a count of places
ABSOLUTE = 2.5  # where figures lie and how large they are drawn is often an accident of the data
VARIABLE = 2.0
NEGATION = 2.0
FURTHER_NEGATION = 3.0  # several in one pattern can disguise an "or", and are hard to read
OPERATOR = 2.5  # one of about six: least, next, opposite, closure, groups, a helper
MEMBER = 2.5  # some or all of a group; over VARIABLE, so that a plain partner wins where both fit
COUNT = 4.0  # that it is a count, and which of its four kinds of test
LOOSE_BOUND = 0.05  # of counts that fit equally, "exactly" says the most
TEST = 1.0
RULE = 2.0
REPEAT = 2.0  # a test or a counted literal that the program already has
FIRST_ERROR = 2.0  # data sets with no wrong label at all are common

# What a bit of program costs in bits of labels. A handful of labels could not afford even a true
# rule at the full price, and among many labels there are more accidents to resist.
FULL_PRICE_FROM, PRICE_DOUBLES_AT, HIGHEST_PRICE = 40.0, 700.0, 1.6

# What to believe. Random labels are shortened by k bits in about one data set of 2**k.
BELIEF = 4.0
LIKELY_PROGRAM = 30.0  # the longest exact fit that is still offered when examples are too few
FEW_BITS = 100.0  # of labels: too few to vouch for a rule that only the widest search would find
SHORT_TEST = 22.0  # a longer one might be a clumsy way to say what a derived column says
PATCHWORK = 45.0  # a longer program may be stuck on a first test that tells much but is wrong
USUAL_NOISE, LOPSIDED = 0.15, 0.3  # the share of wrong labels; how unevenly they may fall
AMPLE = 30.0  # a part that saves this much is no accident, so the search may stop at it

# With few examples, a test that the positives pass is compared on scenes that have been jumbled.
JUMBLED = 24
SURPRISE, MOST_DISCOUNT = 3.5, 0.9  # bits off for each halving of the share that passes; at most
SHAKEN, FRAGILE = 18, 24.0  # copies of the positives; the bits for a test that fails on them all
SHIFT, ZOOM = 0.06, 0.1  # how far a shaken figure typically moves, and its logarithmic scale
JITTER, SIZE_JITTER = 0.003, 0.03  # the same for each object: a little more than detection errs
STRIKING_SHARE = 0.95  # of the positives; a detector's slip may cost one
STRIKING_ROOTS, STRIKING_TESTS = 4, 16  # literals that are refined; tests kept of each, by a key


class Effort(NamedTuple):
    """``depth`` is how far operators nest, and ``width`` how many patterns of each length the beam
    keeps. A pattern of one literal is refined by ``breadth`` derived columns. After ``cells`` of
    work on a target, the next effort is likelier to help than more of this one."""

    depth: int
    width: int
    breadth: int
    cells: float


EFFORTS = (
    Effort(0, 4, 0, 3e8),
    Effort(1, 8, 2**14, 1.5e9),
    Effort(2, 16, 2**16, 2.5e9),
    Effort(2, 48, 2**16, 2.5e9),
)
CHECKING_WIDTH, CHECKING_CELLS = 4, 5e8  # for what may only be wrong labels
NARROWING = 6  # each further literal or variable divides the breadth by this
PURE = 0.02  # the share of errors on one side that a climb assumes, to find several rules or tests
PATIENCE = 2  # lengths at which the evidence may fail to grow: some rules show only when whole
HURDLE_FROM = 11.0  # a longer derived column must tell as many bits as it is longer
OFFERS = 3  # candidates of each place that are evaluated exactly
NEAR = 5.0  # bits; a test this close to the best may still win on validation examples
PAIRED_ROOTS, PAIRED_TESTS = 24, 400  # the shortest, whose pairs are all tried
PAIR_OFFERS = 8  # pairs that are evaluated exactly, since two tests may share a cost
MOST_TESTS = 5  # in a rule

RUNGS = 11  # cutoffs at which a number is first tried, and twice as many for one of pairs
RUNG_SLACK = 0.03  # the share of each label that a cutoff between two rungs might still win
SWEPT_RUNGS = 2  # on each side of a cutoff that is being tuned
SPARSE = 0.4  # of the pairs; a denser relation joins everything, so its closure says nothing
RARE_TIES = 0.03  # of the pairs; with fewer, "not left of" is "right of"
WHOLE = 0.95  # of the pairs; a group that joins more is only a roundabout word for the scene
MOST_ORDERS = 8  # orders, likenesses and listed relations that operators are applied to
SIMPLE_KINDS, PARTNER_KINDS, NESTED_KINDS = 16, 24, 256  # the cheapest that a partner may be of
DOUBLE_RELATIONS = 512  # conjunctions of two relations, at each depth
MOST_KINDS = 200  # that are made narrower by one more literal
COUNTED_KINDS = (128, 512, 2048)  # at each depth
MOST_COUNT_TESTS = 100_000
MOST_LEVELS = 16  # to which partners are counted
PARTNER_COUNTS = 6  # as many circles as can touch one; of a given kind, two fewer are counted
COMPARED_COUNTS = 96  # the cheapest; their pairs grow with the square

# A grouping is tried if this share of so many figures shows it. Chance shows one in far fewer.
SHOWING_SHARE, SHOWING_SAMPLE = 0.25, 32
MOST_GROUPED = 300  # objects in a scene; finding groups takes time with their square
MEMBER_KINDS, ARRANGEMENTS = 128, 512  # the cheapest that a group may hold
COUNTED_GROUPINGS = 24  # the cheapest, with their tolerances, whose groups are counted by kind
GROUP_SIZES = 8  # to which a group's other members are counted

MOST_RIVALS, RIVALS_TRIED = 3, 24
RIVAL_BITS = 12.0  # how much longer than the program a rival may be, or must save if it is stricter
STRICTER_LITERALS = 5
PROBES, PROBE_PAIRS, RIVAL_CELLS = 384, 300_000, 2e8  # made-up scenes, on which rivals differ

# Examples that are searched. A simple rule shows in the first few; noise needs the most.
FIRST_SAMPLE, WHOLE_SET, NOISY_SAMPLE, VALIDATION_SAMPLE = 256, 700, 2000, 200
SAMPLE_PAIRS, CROWDED_PAIRS, FEWEST_SCENES = 1_500_000, 8_000_000, 12
ROUNDS, ADDED_MISTAKES = 4, 64  # a sample grows by the examples that its program gets wrong

# Work is counted in array cells and not in seconds, so that results repeat. About 10**9 cells
# take a second.
USUAL_PAIRS = 50_000  # with more pairs of objects, an effort is allowed more cells
GRACE_SECONDS = 0.7  # past the time limit, for the first look at the facts
CALL_CELLS = 3000  # what a call into NumPy costs
DERIVING_CELLS = 3e8  # for the columns of one kind and depth

# These bound memory.
MOST_LITERALS = 5000
MOST_ROWS = 4_000_000
MOST_WIDE_TUPLES = 600_000
TWO_NEW_VARIABLES_ROWS = 400_000
BANK_BITS = 2**28
CACHED_BYTES = 2**27
