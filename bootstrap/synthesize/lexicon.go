package synthesize

import (
	"strings"

	"textsql/internal/english"
)

// pairs reads "a=b c, d=e" as a map.
func pairs(text string) map[string]string {
	read := map[string]string{}
	for entry := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(entry), "=")
		read[key] = value
	}
	return read
}

var abbreviations = pairs(`acc=account, acct=account, addr=address, amt=amount, apt=apartment, avg=average, bal=balance, bdate=birth date,
	cat=category, cd=code, cnt=count, cred=credits, cust=customer, dept=department, desc=description, descr=description, dest=destination,
	dob=date of birth, doc=document, dst=destination, dt=date, emp=employee, enr=enrollment, fname=first name, govt=government, hr=hour, hrs=hours,
	info=information, lat=latitude, lname=last name, lng=longitude, loc=location, lon=longitude, max=maximum, mgr=manager, min=minimum,
	mname=middle name, msg=message, nbr=number, nm=name, no=number, nr=number, num=number, org=organization, pct=percentage, pos=position,
	prod=product, prof=professor, pts=points, qty=quantity, src=source, stu=student, tel=telephone, ts=time, crtd=created, tot=total, txn=transaction, yr=year, yrs=years`)

// idioms are whole names that have a plainer one.
var idioms = pairs(`f name=first name, l name=last name, m name=middle name, name first=first name, name last=last name, long=longitude,
	reports to=manager, created at=creation time, updated at=update time, created=creation date, founded=founding year`)

// gluedWords are those of which a name without separators, such as "orderdate", may be made.
var gluedWords = english.NewSet(`account address amount area author birth category city class code color company contact cost count country
	course credit customer date day department description email employee end first full gender grade group height hire home hour id item job key
	last level limit line list location manager middle month name number office order payment phone player point position postal price product
	quantity rank rate rating region open close high low volume symbol source join active exchange sector currency tax transaction daily room salary sale sales school score ship size start state status stock street student team time title total
	type unit user value weight year zip`)

// afterInitial are the words that follow a table's initial in a name such as "dname".
var afterInitial = english.NewSet("name no num number ssn code location type")

// tablePrefixes say what kind of table it is, and not what it holds.
var tablePrefixes = english.NewSet("ref tbl tb dim fact fct stg lkp lookup all")

// verbs are names of tables whose rows have no noun of their own.
var verbs = english.NewSet(`has is takes teaches undergoes prescribes likes follows writes plays works lives owns contains manages belongs
	participates serves attends buys sells uses on in checking savings`)

// The last word of a column's name, or any for those that say so, tells what its numbers are.
var (
	identifierWords = english.NewSet("id key uuid guid pk fk sk")
	// codeWords name numbers that can only be equal or not.
	codeWords = english.NewSet(`code number zip zipcode postcode phone telephone mobile fax ssn isbn pin type status state category class kind
		major advisor manager owner head leader parent by to from account card room extension gender sex color colour reference ref version details
		address name flag mode region district group team section department office user customer employee student product classroom building
		password login serial barcode sku upc ean iban port country city street line`)
	// ordinalWords, anywhere in a name, mark numbers that have an order but no sum or mean.
	ordinalWords = english.NewSet(`rank ranking position place level floor latitude longitude month day hour minute week quarter round grade
		season episode sequence seq order priority index step stage tier semester grid lap x y z timestamp date time year`)
	// rateWords, anywhere in a name, mark numbers that have a mean but no sum.
	rateWords = english.NewSet(`age rating rate percent percentage ratio average mean minimum maximum height temperature gpa score speed share
		elevation altitude density expectancy humidity pressure stars per limit resolution width depth highest lowest visibility degrees point discount`)
	// amountWords name measures whose numbers may be long.
	amountWords = english.NewSet("budget revenue income profit balance value capacity seating attendance area distance enrollment volume turnover gross worth fee rent mileage")
	// massWords are plurals that nobody counts.
	massWords = english.NewSet("earnings sales assets profits savings expenses costs fees wages taxes revenues details degrees inches dollars")
	// kindWords name what rows are grouped by, even where no two rows share one.
	kindWords = english.NewSet("type status category kind class genre country nationality city state gender sex color colour region language")
	// freeWords name texts that sort no rows into kinds, even where they repeat.
	freeWords = english.NewSet("details detail phone telephone fax email mobile url description comment comments note notes")
	// upkeepWords mark the columns that a program keeps for itself.
	upkeepWords = english.NewSet("update updated modified rowguid")
	unitWords   = english.NewSet("kg lb lbs cm km mm mph kph mpg hp gdp inches miles feet meters metres usd eur dollar dollars euros cents minutes seconds millions million billion billions")
	flagWords   = english.NewSet("is has yn flag if whether can")
	// secretWords, anywhere in a name, keep a column's cells out of the pairs.
	secretWords = english.NewSet("password passwd pwd secret token hash salt ssn pin cvv iban apikey passport")
	placeWords  = english.NewSet("country city state nationality hometown region county continent province town location")
	nameWords   = english.NewSet("name title")
	// adjectives name flags that a row is, beside those that have an adjective's ending.
	adjectives = english.NewSet("male female open public private online valid current official vip free full main primary")
)

// synonyms are what people also call a column.
var synonyms = pairs(`sex=gender, gender=sex, last name=surname|family name, surname=last name, first name=given name, forename=first name,
	phone=phone number, phone number=phone, email=email address, email address=email, date of birth=birth date|birthday,
	birth date=date of birth|birthday, price=cost, cost=price, salary=pay, type=kind, nationality=country, zip code=postal code,
	postal code=zip code, duration=length, birth year=year of birth, quantity=amount`)

var months = pairs(`jan=January, feb=February, mar=March, apr=April, may=May, jun=June, jul=July, aug=August, sep=September, oct=October,
	nov=November, dec=December`)

// agents gives the noun for a column such as "directed by". A question may use either.
var agents = pairs(`directed by=director, written by=writer, produced by=producer, composed by=composer, owned by=owner, published by=publisher,
	made by=manufacturer, created by=creator, managed by=manager, operated by=operator, designed by=designer, built by=builder, founded by=founder`)

// deedOf returns "directed by" for "director", or "".
func deedOf(agent string) string {
	for deed, noun := range agents {
		if noun == agent || agent == "author" && noun == "writer" {
			return deed
		}
	}
	return ""
}

var journeys = pairs(`source={depart|leave|come} from $1, origin={depart|leave|come} from $1, departure={depart|leave} from $1,
	destination={arrive at|arrive in|go to} $1, arrival={arrive at|arrive in} $1`)

// journeyOf returns a template for a name such as "source airport", or "".
func journeyOf(name string) string {
	first, place, _ := strings.Cut(name, " ")
	if place == "" || placeWords[place] || place == "airport" || place == "station" || place == "port" {
		return journeys[first]
	}
	return ""
}

// A quality is a measure that has words of its own, so that a question need not name its column.
type quality struct {
	// more and less compare with a value, and amount takes a phrase such as "at least 3".
	more, less, amount string
	most, least        string
	// ask opens a question for it.
	ask string
}

var qualities = map[string]*quality{
	"age":        {"are older than $1", "are younger than $1", "are $1 years old", "{oldest|oldest|eldest}", "youngest", "How old is"},
	"height":     {"are {taller|higher} than $1", "are {shorter|lower} than $1", "", "{tallest|highest}", "shortest", "How tall is"},
	"weight":     {"are heavier than $1", "are lighter than $1", "weigh $1", "heaviest", "lightest", "How heavy is"},
	"price":      {"are priced above $1", "are cheaper than $1", "cost $1", "most expensive", "{cheapest|least expensive}", "How much is"},
	"cost":       {"are more expensive than $1", "are cheaper than $1", "cost $1", "most expensive", "{cheapest|least expensive}", "How much is"},
	"salary":     {"are paid more than $1", "are paid less than $1", "earn $1", "{highest paid|best paid}", "lowest paid", ""},
	"length":     {"are longer than $1", "are shorter than $1", "", "longest", "shortest", "How long is"},
	"duration":   {"are longer than $1", "are shorter than $1", "last $1", "longest", "shortest", "How long is"},
	"population": {"", "", "have $1 {people|inhabitants|residents}", "most populous", "least populous", ""},
	"size":       {"are larger than $1", "are smaller than $1", "", "{largest|biggest}", "smallest", "How large is"},
	"speed":      {"are faster than $1", "are slower than $1", "", "fastest", "slowest", "How fast is"},
	"rating":     {"are rated above $1", "are rated below $1", "are rated $1", "{highest|best|top} rated", "{lowest|worst} rated", ""},
}

// events gives the verb for a date or a year that has one of these words in its name.
var events = pairs(`birth=were born, born=were born, birthday=were born, hire=were hired, hired=were hired, founded=were founded,
	founding=were founded, built=were built, published=were published, publication=were published, release=were released,
	released=were released, created=were created, creation=were created, opened=opened, opening=opened, open=opened, closed=closed,
	start=started, started=started, end=ended, ended=ended, join=joined, joined=joined, established=were established, updated=were updated,
	update=were updated, shipped=were shipped, placed=were placed, ordered=were ordered, registered=were registered,
	registration=were registered, launch=were launched, launched=were launched, issued=were issued, paid=were paid, death=died`)

// portableWords mean the same on any database. A question is moved only if all its other words are names and values.
var portableWords = english.NewSet(`a about above across all along alphabetic alphabetical alphabetically also among amount an and any appear
	appears are as asc ascending associated at average avg be been begin beginning begins belong belonging belongs below between bigger biggest both
	but by calculate can combined common commonly compute contain containing contains correspond corresponding could count counts data database decreasing
	desc descending did different display distinct do does doesn don each eight either end ending ends equal equals every exactly exceed exceeding exceeds except
	exist fetch fewer fewest find five for four frequency frequent frequently from get give greater greatest group grouped has have having high
	higher highest how i identify in include includes including increasing info information is it its larger largest least less letter lexicographic
	lexicographical list listed low lower lowest many max maximum me mean min minimum more most much need neither never nine no nor not null number numbers of often on once
	one only or order ordered output over overall per please possible provide record recorded records report respectively result results retrieve return reverse
	s same select seven shared show six smaller smallest some sort sorted start starting starts string substring sum t tell ten than that the their them there
	these they this those three to together top total twice two under unique us value values want was we well were what where which who whose with without word you`)

// timeWords are portable where a query has a date, and namingWords where it asks for a name.
var (
	timeWords   = english.NewSet("after before earlier earliest later latest recent recently since chronological")
	namingWords = english.NewSet("named called titled")
)

var numberWords = strings.Fields("zero one two three four five six seven eight nine ten")
