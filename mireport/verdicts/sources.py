"""What a bias goes with, in a design of arms by waves."""

from mireport.verdicts.codes import GoesWith


def goes_with(between_arms: bool, between_waves: bool, interacts: bool) -> GoesWith:
    """From three rejections. A bias in one arm's later wave alone shows in all three, and goes with both."""
    if interacts or (between_arms and between_waves):
        return "both"
    return "arm" if between_arms else "wave" if between_waves else "unclear"
