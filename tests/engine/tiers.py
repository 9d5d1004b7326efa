"""Settings that drive a short run through the parts of the translator that long runs reach."""

TIERS = {
    "default": {},
    "hot": {"QUERN_HOT_COUNT": "2"},
    "cramped": {"QUERN_HOT_COUNT": "5", "QUERN_CACHE_SIZE": str(2 << 20)},
    "simulated": {"QUERN_HOT_COUNT": "5"},
}
OPTIONS = {tier: ["--cache-sim"] if tier == "simulated" else [] for tier in TIERS}


def use_tier(monkeypatch, tier):
    for name, value in TIERS[tier].items():
        monkeypatch.setenv(name, value)
