"""The names of attack families, however a file spells them."""

import re
import unicodedata

BENIGN = "Benign"
GENERATED = (
    *("LDAP", "MSSQL", "NetBIOS", "Portmap", "Syn", "UDP", "UDPLag"),
    *("DNS", "NTP", "SNMP", "HTTP"),
    *("Reflection", "SynAck", "TCP", "Fragment", "ICMP", "IP"),
)


def family_key(label: str) -> str:
    """Equal for spellings of one family, such as DrDoS_LDAP and ldap, or UDP-lag and UDPLag."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", label).casefold())
    return letters.removeprefix("drdos") or letters


_KNOWN = {family_key(name): name for name in (BENIGN, *GENERATED, "SSDP", "TFTP", "WebDDoS")}
_KNOWN["normal"] = BENIGN


def family_name(label: str) -> str:
    return _KNOWN.get(family_key(label), label.strip())
