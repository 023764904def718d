"""Every threshold that decides which method runs, how hard it tries, and whether its result is trusted.

Constants that belong to an algorithm, such as a line search's, stay beside it.
"""

# Trust in a chain
MAX_R_HAT = 1.01
"""As Vehtari and others (2021) advise."""
MIN_BULK_ESS = 1000
"""A mean is then good to about 0.03 sds."""
MIN_TAIL_ESS = 400
"""The least at which Vehtari and others (2021) find the diagnostics themselves reliable."""

# Trust in importance weights
MAX_PARETO_K = 0.7
"""Beyond it, no practical number of draws makes an estimate converge (Vehtari and others 2024)."""
MAX_PARETO_K_TO_REWEIGHT = 0.5
"""A variant's weights are not smoothed, so they need a variance."""
EVEN_WEIGHTS = 4
"""If no weight is this many times the mean, Pareto k measures only noise."""

# Sizes
MAX_STORED = 400_000_000
"""Draws times unknowns: 3.2 GB."""
INDEPENDENT_DRAWS = 5
"""Draws from a closed form or a grid cost next to nothing, so a small model gets this many times more."""
MAX_DENSE = 300
"""The most coordinates whose whole covariance is kept, if some are indexed: group effects hardly correlate."""
MAX_DENSE_COEFFICIENTS = 1100
"""The same if none is. Coefficients do correlate, so they are worth a cubic cost for longer."""
CALL_WORK = 5000
"""What one call of the density from Python costs, in the cells of work that take as long."""

# Enumeration
MAX_JOINT_STATES = 1_000_000
"""The joint table is saved with the fit."""
MAX_LEFT_OUT_OF_EXACT = 1e-12
"""What an exact sum over an unbounded count may omit: less than any figure shows."""

# Windows and quadrature
MAX_LEFT_OUT = 3e-4
"""The mass beyond a window, averaged over the draws: about one draw in a default fit."""
MAX_LOG_ERROR = 0.03
"""How far a finer rule may move the log density. Errors this small move a mean by less than its Monte Carlo error."""
BEYOND_THE_DRAWS = 1.25
"""Quadrature is also checked this many times as far out as the outermost draws, which its failure would hold back."""
MAX_LOG_ERROR_BEYOND = 1.0
"""Little mass lies there, so only a collapse of the density matters."""
CHECKED_DRAWS = 60
"""The draws at which the finer rule is tried. Its error is smooth, so few are needed."""
MAX_INTEGRAL_ERROR = 0.003
"""How far the rule for `integral` may move the log density. The next rule is usually far better, so this is cheap."""
INTEGRAL_DRAWS = 200
"""The draws at which that is checked, beside each unknown's most extreme ones."""

# The search for modes
NEGLIGIBLE_LOG_MASS = 12
"""A region this far below the heaviest is dropped; the Laplace estimate of its mass may be out by much less."""
NOTABLE_LOG_MASS = 4
"""A peak within this of the heaviest holds about 2% of the mass, so the reader is told of it."""
SEARCH_WORK = 2e9
"""The cells that climbs from dispersed starts may pass over: some seconds."""
FEW_STARTS, MANY_STARTS, MOST_STARTS = 3, 12, 150
"""For a generalised linear model; for any other, which often has several peaks; and once a second peak is found."""
MANY_PEAKS = 5
"""With more than this, a highest peak that was reached only once suggests others that were never reached."""
MAX_SLICED_PEAKS = 40
"""The peaks through which each prior is scanned. Each scan can find more, as when many priors are mixtures."""
SLICE_NODES = 48
"""The prior quantiles at which a scan starts. A slice that oscillates shows it at far fewer."""
SLICE_HALVINGS = 12
"""A rough stretch is resolved down to five millionths of the prior's mass."""
SLICE_WORK = 1e9
"""The cells that one scan may pass over."""
MAX_UNRESOLVED = 0.05
"""The share of a prior over which a slice may stay too rough to resolve, as it must where a period nears 0."""
CLIMBS_FROM_SLICE = 8
"""The highest turning points of a slice from which a mode is sought."""
MAX_SWAPPED, CLIMBS_FROM_SWAPS = 30, 12
"""The coordinates that are swapped in pairs, and the swaps from which a mode is sought. Four parts have six swaps."""
MAX_JUMPS = 6
"""The unknowns in comparisons that are scanned in each climb. More make a score, and are no change points."""

# Profiles and shelves
MAX_PROFILED = 1100
"""The coordinates whose priors are followed outwards. Unknowns with few levels come first."""
PROFILE_RATIO = 3
"""Each node of a profile is up to this many times further out than the last, so 13 nodes reach a million sds."""
SHELF_FROM = 15
"""In sds. Nearer than this, the methods' own heavy tails and checks see the mass."""
SHELF_ABOVE_A_SCALE_FROM = 6
"""A few sds up its log scale, a light shelf already decides the mean of a precision or a shape."""
MIN_SHELF_MASS = 1e-4
"""A lighter shelf would hold no draw of a default fit."""
LOG_LEVERAGE_FROM = 2
"""Beyond 7 sds, lighter mass is followed. That is early, since a first look can underrate a shelf 1,000-fold."""
MAX_UNSEEN_SHIFT = 0.05
"""In sds. A mean is withheld if mass beyond all the draws would move it by more, which its stated error would hide."""
MAX_SHELVES = 160
"""The heaviest are found first. Four unknowns that each have a shelf on either side make 80 combinations."""
MAX_PROFILE_WORK, MAX_PROFILE_WIDENING = 1_000_000, 6
"""To follow a profile, a count's window grows to this many cells or by this factor, whichever is more."""
MAX_MISSED = 0.01
"""The mass of the regions that a chain all but missed: less than the Monte Carlo error of a probability."""
MAX_SLICED_EFFECTS = 40
"""Of the effects under a mixture, those whose draws are held against a slice. They stand for the rest."""
HOPELESS_MISSED = 0.1
"""Chains that missed this much have a barrier in their way, so NUTS is not run again."""
MAX_MISSED_TO_REWEIGHT = 0.001
"""Stricter, since a false alarm costs only a refit."""
MISSED_BELOW = 0.2
"""A region is missed if it has under this share of the draws that are due to it. Its mass is only approximate."""
ROUNDING_FROM = 25
"""Nearer 0, no exponential overflows, and no value on a log or logit scale rounds to its bound."""
LEAST_RELATIVE_SD = 1e-15
"""A peak that is narrower than this share of its place is made by rounding."""
ROUNDING_STRETCH = 1.4
"""If nothing can be computed this much further out than the last 1% of the draws, about as much again is lost."""

# The grid
MAX_GRID_DIMENSIONS = 2
"""In three, a proposal is cheaper."""
FIRST_GRID_STEP = {1: 1 / 128, 2: 1 / 14}
"""By dimension: fine enough for quantiles, and for most posteriors to pass at once."""
MAX_GRID_NODES, MAX_GRID_WORK = 100_000, 3e9
"""Past either, a proposal is cheaper."""
GRID_EDGE_MASS = 1e-7
"""The grid grows until its edges hold less, so that an sd is seldom cut short."""
FAR_MASS, MAX_FAR_SHARE = 1e-6, 0.02
"""A moment is withheld if the farthest millionth of the mass gives it this share. As much again may lie beyond."""
GRID_TOLERANCE = 2e-3
"""In sds: the change from dropping every other node. A moment's error is far less, and a probability's about this."""

# The proposal
MAX_PROPOSED_WITH_GROUPS = 40
"""More group effects are seldom Normal enough together for one proposal."""
GOOD_EFFICIENCY = 0.55
"""Weights this even give enough effective draws without thinning, so fitting stops."""
LEAST_EFFICIENCY = 0.06
"""Below it, NUTS is cheaper."""
LEAST_EFFICIENCY_ON_SHELVES = 0.02
"""NUTS cannot cross between a peak and a shelf, so the proposal is kept for longer."""
TRACE_BELOW_EFFICIENCY, TRACE_WEIGHT = 0.3, 25
"""A first proposal this poor, or a weight this many times the mean, marks a posterior with curved ridges."""
MAX_TRACED = 8
"""With up to this many unknowns, patches along each one's profile can cover those ridges."""
WANTED_ESS = 1.5 * MIN_BULK_ESS
"""With a margin, so that the first length of chain usually passes."""
WANTED_TAIL_ESS = 1000
"""A chain that stays put in a tail has a noisy tail ESS, and one of 500 has been seen with a wrong quantile."""
MAX_PROPOSAL_THINNING = 32
"""What `LEAST_EFFICIENCY` needs, with a margin."""
MAX_SPLIT_COMPONENTS = 8
"""Splitting stops here: a pilot sample cannot fit more."""
MAX_SPLIT_AT_ONCE = 10
"""With up to this many unknowns, one chain's proposals are enough to fit twice the components."""
RECENTRED_FROM = 30
"""With more unknowns, skew puts the bulk of a posterior too far from its mode for weights to find it."""
LONGEST_STAY = 0.01
"""The share of all steps for which a chain may stay at one point. A longer stay marks a region seldom proposed."""

# The field
MAX_HYPERPARAMETERS = 24
"""They are proposed together and independently of the chain, which seldom works for more."""
MAX_FIELD_PRODUCTS = 3e7
"""The products that make up the precision matrix, each of which is stored: about 1 GB."""
MAX_FACTOR_WORK = 5e8
"""Multiplications: about 50 ms a step. With more, a factor is made without its fill, unless there is a GP."""
MAX_ORDERED_BY_FILL = 12_000
"""Coordinates. That order takes some seconds to find, and the time grows with their cube."""
DEAR_MOVE_WORK, WORK_OF_A_CELL = 2e6, 100
"""Multiplications, in a factor and in the density's cells: about 0.2 ms. With more, the hyperparameters are moved only
as often as their effective sample size needs."""
FIELD_FROM_WORK = 60_000
"""Cells in one evaluation. With more, it is cheaper to sample group effects as a field than to use quadrature."""
CONSTRAINED_RIDGE = 1e-5
"""Enough to outweigh the error of a Hessian by differences, and too little to make the Gaussian a worse fit."""
MAX_WIDENING = 150
"""In log volume: the most by which the rest of a field is expected to be wider on a shelf than at its peak."""
LEAST_FIELD_ACCEPTANCE = 0.78
"""Of trajectories. Below it, another kick costs less than the draws that it saves."""
GOOD_HYPERPARAMETER_ACCEPTANCE = 0.62
"""It gives enough effective draws without thinning, so warm-up stops."""
MAX_KICKS, MAX_FIELD_THINNING, MAX_FIELD_RUNS = 48, 16, 6
"""Past these, NUTS is no dearer."""

# NUTS
TARGET_ACCEPTANCES = (0.8, 0.95, 0.99, 0.998)
"""The usual one, and then the next after each run with a divergence."""
MAX_NUTS_RUNS, MAX_NUTS_THINNING = 5, 16
"""Enough to try every acceptance, and to mend an ESS that is ten times too small."""
MAX_NUTS_WORK = 1.5e11
"""Gradients times the cells in each: about ten minutes of one core."""
MAX_NUTS_WORK_WITH_QUADRATURE = 20_000
"""Cells in one gradient. With more, it is cheaper to sample the group effects than to integrate them out."""
GOOD_BRIDGE_ERROR, MAX_BRIDGE_ERROR = 0.1, 0.3
"""Of the log evidence. Past the first another bridge is tried; past the second the error itself is unreliable."""

# The quadratic approximation
MAX_LAPLACE_SHIFT, MAX_LAPLACE_SD_RATIO = 0.5, 1.5
"""Against the full posterior. They are what a sweep calls a move."""

# Improper priors
MAX_FOLLOWED = 12
"""The widest suspects that are followed into their tails. An improper direction is among the widest."""

# Knots and neighbours
FIRST_KNOTS, ROWS_FOR_FIRST_KNOTS = 17, 500
"""Enough for a curve with about ten effective parameters."""
MAX_LEFT_OUT_INFORMATION = 0.14
"""Times the root of all groups' knots. It moves the log evidence by about 0.1, and the curve by about 0.03 sds."""
KNOTS_MARGIN = 1.3
"""On the knots that a failed check calls for. A finer curve often finds a larger bend."""
WIGGLES_MISSED, WIGGLES_BEYOND_CHANCE = 2.0, 3.5
"""The data's pull on one doubling of the knots, as a ratio to chance and in standard errors above it. With a smaller
ratio, what a curve would gain by following the wiggles cannot pay for the bend that they take."""
DRAWS_FOR_WIGGLES, CELLS_FOR_WIGGLES = (20, 200), 200_000
"""The least and the most draws, and draws times rows between those. In many rows, wiggles that matter stand far out."""
MAX_EVIDENCE_LOST, TRIES_FOR_LOST_PEAK = 30, 3
"""In log evidence, from a coarser fit to a finer one. The further wiggles that the prior then expects cost less."""
NEIGHBOURS = (10, 15, 25, 40, 60)
"""A GP is fitted with each in turn, and checked against the next. So the last is only for the check."""
DRAWS_FOR_KNOTS, DRAWS_FOR_NEIGHBOURS = 100, 400
"""At which each is checked. Knots need only the size of a change, and neighbours also its direction."""
MAX_LOG_WEIGHT_SD = 1.0
"""With weights less even than this, a few hundred draws cannot show that nothing moves."""
MAX_SHIFT_BY_NEIGHBOURS = 0.1
"""Of the log evidence, and of a mean in its sds."""
