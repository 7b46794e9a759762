"""Every tuning constant of the robust estimator and of the network that is built on it.

docs/network.md tells where they act, and `make validate` measures what is lost without each guard.
"""

from dataclasses import dataclass, replace
from statistics import NormalDist


@dataclass(frozen=True)
class RobustThresholds:
    """How one outcome is regressed on exposures."""

    agreement_p: float = 0.001
    """An exposure's instruments disagree if Cochran's Q has p below this times their number. With
    many instruments, modest pleiotropy makes a false effect and robust weights cost little."""
    disagreement_p: float = 0.005
    """The least level of that test. At 0, with `agreement_p`, the estimate is always IVW."""
    bandwidth: float = 1.35
    """The width of the weights' bell, in standard deviations of the residuals."""
    background_bandwidth: float = 3.5
    """The width where pleiotropic background swamps the noise: its tails are long."""
    cap: float = 20.0
    """The z-score past which an instrument gains no more say, once instruments disagree."""
    few: int = 8
    """Fewer instruments than this cannot show their own spread."""
    tie: float = 0.25
    """Two modes whose votes differ by less than this share of one instrument fit equally."""
    drift: float = 1.0
    """The share of the estimate's drift with the log of the bandwidth that counts as error."""
    score_slack: float = 1.0
    """Where instruments scatter, a z-score is at most this multiple of the score test's."""
    degrees_of_freedom: float = 3.0
    """For each effective instrument, of the variance that is estimated from residuals."""
    unknown_correlation: float = 0.4
    """The prior standard deviation of the noise's correlation, for a pair where it is unknown."""
    curse_window: float = 1.3
    """Instruments up to this multiple of the threshold show how steeply their number falls."""
    harmless_curse: float = 0.5
    """The shift of a test's z-score, at a noise correlation of 1, that is not worth any power.
    At infinity the winner's curse is left in."""
    curse_error: float = 0.8
    """About the standard error of that shift's estimate, however many instruments there are."""
    selected_background: float = 0.6
    """The share of the pleiotropic background that helps a variant past the threshold as noise
    does, give or take as much. Left in, it makes a child seem to cause its parent."""
    leaking_ld: float = 0.05
    """An instrument is conditioned on other traits' variants that it correlates with this much."""


MR_THRESHOLDS = RobustThresholds(agreement_p=0.007, drift=2, unknown_correlation=0.3)
"""For Mendelian randomisation. A network discounts pleiotropic variants by their effects on its
other traits. A pair has no such help, so it turns robust sooner and counts more of its drift as
error. Its two samples are more often separate."""
MR_FEW_THRESHOLDS = replace(MR_THRESHOLDS, agreement_p=0, disagreement_p=0.002)
"""The same for an exposure with under `few` instruments, which can ill afford to lose one."""


@dataclass(frozen=True)
class NetworkThresholds(RobustThresholds):
    """How instruments and edges are chosen, and when an edge is flagged."""

    bandwidth: float = 1.2
    drift: float = 0.7
    few: int = 5
    degrees_of_freedom: float = 2.0
    """Both are lower than for one pair: a network's threshold lies far out in pleiotropy's tail."""
    score_slack: float = 1.15
    """The score test has about three quarters of the mode's efficiency."""
    rival: float = 0.5
    """A trait with this share of a variant's largest effect could be the one that it acts on."""
    spared: float = 0.35
    """A locus spares a trait if its effect there is clearly below this share of the usual."""
    sparing_loci: float = 0.1
    """A trait is not upstream of one that this share of its loci spare."""
    ordering_loci: int = 3
    """With fewer loci, a trait takes no variant from one that the variant moves more."""
    outvoting_loci: int = 5
    """With this many loci a trait keeps its hotspots, since the others outvote them."""
    trans_loci: int = 4
    """With this many loci, a trait that has a gene may use those away from it too."""
    log_odds: bool = True
    """Whether a trait whose standard errors look like those of log odds may count as a disease."""
    stray_cap: float = 50.0
    """The most that one trait's squared residual counts against an instrument."""
    stray_slack: float = 8.0
    """Added to that sum and to its expectation, so that chance hardly moves the trust."""
    distrust: float = 0.7
    """An instrument's trust is the ratio of the two to this power."""
    background_z: float = 2.0
    """The standard errors taken off a trait's background, so that chance alone shows none."""
    false_parents: float = 0.05
    """How many parents chance may give a trait."""
    unknown_effect: float = 0.45
    """The largest plausible effect of a trait without instruments, and the doubt about it."""
    mediators: bool = True
    """Whether an edge must survive each trait that may carry it."""
    rival_margin: float = 4.0
    """The chi-squared by which instruments must speak against such a trait to clear it."""
    vanished_z: float = 2.45
    """An edge that falls below this without another one only cancelled it."""
    weak_f: float = 10.0
    """The conditional F below which an edge is flagged `weak_instruments`."""
    set_aside_weight: float = 0.1
    """An instrument with less weight counts as set aside."""
    set_aside_share: float = 0.15
    """The share of them above which an edge is flagged `instruments_disagree`."""
    outlier_z: float = 2.5
    """Residuals past this are searched for a cluster that points to a hidden cause."""
    hidden_cause_p: float = 0.01
    """How many such clusters chance may give a trait."""
    stable: float = 0.95
    """The stability that grade A needs."""

    def selection_z(self, traits: int) -> float:
        """What an effect must pass to be in a network of so many traits."""
        return -NormalDist().inv_cdf(self.false_parents / traits / 2)


class InputThresholds:
    """How a network's z-scores and panel are checked, before any instrument is chosen."""

    associated_z = 4.0
    """Two variants that each reach this for the other's lead trait are likely in LD."""
    duplicate_ld = 0.95
    """Of variants that correlate more, only the strongest stays."""
    real_ld = 0.3
    """Below this correlation a flipped allele can be neither seen nor harmful."""
    flip_log_odds = 5.3
    """A variant is left out if its block fits 200 times better with its sign reversed."""
    quiet_z = 3.0
    """A trait below this throughout a block shows the study's own LD there."""
    signal_z = 5.0
    """A trait above this has a signal in the block."""
    shrink_log_odds = 2.5
    """The evidence on which LD is weakened. It is low, as shrinking too much costs a little
    power and shrinking too little makes false edges."""
    warn_log_odds = 7.0
    """The evidence on which the user is told so."""
    echo_z = 2.0
    """The size of the lead trait's signal that a quiet trait may still hold."""
    echo_log_odds = -1.5
    """The prior log odds that it does."""
    witnesses = 50
    """More quiet traits than this add cost, and no evidence that is needed."""
    proportional_p = 1e-4
    """Two traits share a signal unless a test of proportional effects has a smaller p-value."""
    false_entries = 10
    """How many entries of V chance may let in, however many variants and traits there are."""
    missing_effect = 0.5
    """A missing cell is 0, give or take this share of the variant's largest effect."""
    log_odds_sd = (2.5, 45)
    """The apparent standard deviations of log odds with case fractions from 20% to 0.05%."""
    notable_correlation = 0.05
    """A smaller residual correlation does not contradict independent errors."""
