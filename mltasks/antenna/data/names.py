"""The names that datasets give their columns, as `key_of` spells them. The likeliest come first.

A name in an `OTHER_` list never takes the place of one in the list before it.
"""


def _names(words: str, *endings: str) -> list[str]:
    return [word + ending for word in words.split() for ending in (*endings, "")]


def _pairs(firsts: str, seconds: str) -> str:
    return " ".join(first + second for first in firsts.split() for second in seconds.split())


_FULL_CELL = _names("rawcell longcell fullcell globalcell", "id") + _names("nci ncgi gci lcid")
FULL_CELL = _FULL_CELL + _names("eci cgi ecgi")
CELL = _names("cell antenna antena tower celltower bts basestation site loc location", "id")
CELL += _names("cid eci cgi ecgi ci") + _FULL_CELL
CELL += _names(_pairs("caller calling serving first start", "cell antenna tower site"), "id")
CELL += _names("cellsite venue poi place spot station accesspoint", "id")
CELL += _names(_pairs("cell antenna tower site location venue poi", "code name"))
CELL += _names("cellidentity businessid apid bssid")
# What a network numbers its cells anew in: base stations, areas, and whole networks.
AREA = _names("enb enodeb gnb gnodeb node nodeb bts basestation site tower rnc", "id", "hex")
AREA += _names("lac tac", "id", "hex") + _names("locationareacode trackingareacode area mnc net")

USER = _names("user subscriber device phone person", "id") + _names("uid imsi msisdn imei")
USER += _names("participant subject volunteer respondent", "id")
OTHER_USER = _names("caller", "id") + _names(_pairs("caller calling served", "msisdn imsi imei"))
OTHER_USER += _names(_pairs("caller calling a", "number num no party partynumber"))
OTHER_USER += _names(_pairs("phone mobile subscriber", "number no") + " username userhash")
OTHER_USER += _names(_pairs("customer client account member ue entity agent vehicle taxi", "id"))

TIME = _names("timestamp datetime time times ts unixtime timeunix epoch utc timeutc t")
TIME += _names("timestampms timems measuredat recordedat createdat eventtime starttime")
_EVENTS = "utc local unix call callstart start checkin checkinutc event record visit measurement"
OTHER_TIME = _names(_pairs(_EVENTS, "timestamp datetime time ts"))
OTHER_TIME += _names("timestamputc datetimeutc startedat checkinat recordopeningtime timeofday")
OTHER_TIME += _names("clock timeslot slot timeslice timebin timestep timeindex")
DATE = _names("date days day")
OTHER_DATE = _names(_pairs(_EVENTS, "date") + " dayid dayindex daynumber d")
CALENDAR = _names("year month day")
CLOCK = _names("hour minute second")

ALL = {"id", *CELL, *USER, *OTHER_USER, *TIME, *OTHER_TIME, *DATE, *OTHER_DATE}
