"""Start Streamlit, as ``ntk app`` does, without its look-up of the machine's external address."""

from streamlit import net_util
from streamlit.web import cli


def stay_offline() -> None:
    """Streamlit would ask a web service whenever a page of another site tries to connect.

    No setting turns that off.
    """
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]


if __name__ == "__main__":
    stay_offline()
    cli.main(prog_name="streamlit")
