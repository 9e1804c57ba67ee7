package english

import "testing"

func TestInflection(t *testing.T) {
	for one, many := range map[string]string{
		"city": "cities", "address": "addresses", "person": "people", "status": "statuses", "movie": "movies", "match": "matches", "day": "days",
		"date of birth": "dates of birth", "amount paid": "amounts paid", "valid from date": "valid from dates", "order id": "order ids",
		"staff": "staff", "line 1": "line 1",
	} {
		if Plural(one) != many || Plural(many) != many || Singular(many) != one || Singular(one) != one {
			t.Errorf("%s gives %s, and %s gives %s", one, Plural(one), many, Singular(many))
		}
	}
	if got := Indefinite("age") + ", " + Indefinite("unit price") + ", " + Indefinite("earnings"); got != "an age, a unit price, earnings" {
		t.Error(got)
	}
}
