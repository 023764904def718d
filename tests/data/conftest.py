import pytest
import unfitted


@pytest.fixture
def load(tmp_path):
    """Loads a config with this text as its data file."""

    def load(config, text):
        (tmp_path / "y.csv").write_text(text)
        return unfitted.load(config, tmp_path / "y.csv")

    return load
