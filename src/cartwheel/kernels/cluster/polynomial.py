"""The polynomial kernel about an origin o, which keeps its digits where the rows lie far from 0, as timestamps do.

K(x, y) - K(x, o) - K(o, y) + K(o, o) gives the same distances as K. With u = x - o and v = y - o, the base
gamma x·y + coef0 is b + p + q + r, where b = gamma o·o + coef0, p = gamma o·u, q = gamma o·v and r = gamma u·v.
The result is D(degree), by a recurrence that subtracts nothing large:

    D(1) = r      D(n + 1) = (b + p + q + r) D(n) + (q + r) P(n) + (p + r) Q(n) + r b^n
    P(n) = (b + p)^n - b^n      Q(n) = (b + q)^n - b^n
"""

from cartwheel.arrays import Floats
from cartwheel.kernels.compiler import kernel


@kernel
def centred_power(r: Floats, p: Floats, q: Floats, b: float, degree: int, workspace: Floats) -> None:
    """Overwrite r, (n, m), with D(degree). p is (n,), q is (m,), and `workspace` is (2, m)."""
    first, q_power = workspace[0], workspace[1]
    for i in range(len(r)):
        values, p_i = r[i], p[i]
        p_power, b_power = p_i, b
        for j in range(len(q)):
            first[j] = values[j]
        for j in range(len(q)):
            q_power[j] = q[j]
        for _ in range(degree - 1):
            for j in range(len(q)):
                r_j, q_j, q_n = first[j], q[j], q_power[j]
                values[j] = (
                    (b + p_i + q_j + r_j) * values[j] + (q_j + r_j) * p_power + (p_i + r_j) * q_n + r_j * b_power
                )
                q_power[j] = (b + q_j) * q_n + q_j * b_power
            p_power, b_power = (b + p_i) * p_power + p_i * b_power, b_power * b
