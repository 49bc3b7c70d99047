"""Numbers inside the sentences of verdicts and recommendations."""


def bare(value: float, digits: int = 3) -> str:
    """Without the leading zero, with a true minus sign and no negative zero."""
    text = f"{abs(value):.{digits}f}".removeprefix("0")
    return f"−{text}" if value < 0 and float(text) else text


def p_clause(p: float, alpha: float) -> str:
    """With as many digits as it takes not to seem to contradict the decision."""
    if p < min(0.001, alpha):
        return "p < .001"
    if p > 0.999:
        return "p > .999"
    digits = next((digits for digits in range(3, 8) if (round(p, digits) < alpha) == (p < alpha)), 8)
    return f"p = {bare(p, digits)}"


def percent(share: float) -> str:
    return f"{100 * share:.{0 if share >= 0.1 or share == 0 else 1}f}%"
