package ingest

import (
	"cmp"
	"strings"

	"textsql/dataset"
)

func init() {
	register(Benchmark{
		Name:       dataset.MIMICSQL,
		Metrics:    []string{"breakdown"},
		recognises: func(file questionFile) bool { return file.hasKeys("question_refine") },
		fields:     map[string]field{"questionrefine": fieldQuestion},
		addSideFiles: func(s *Source) {
			s.implied = cmp.Or(s.implied, mimicID)
			s.listings = append(s.listings, mimicListing)
		},
		withoutDatabases: true,
	})
}

// mimicID is the db_id of MIMICSQL's examples, which name none.
const mimicID = "mimicsql"

// mimicListing gives the five tables that Wang, Shi and Reddy (2020) derive from
// MIMIC-III; the release has no schema file. It has no types either.
func mimicListing(id string) (*dataset.Schema, error) {
	schema := &dataset.Schema{ID: id}
	for _, source := range [][2]string{
		{"DEMOGRAPHIC", `NAME MARITAL_STATUS AGE DOB GENDER LANGUAGE RELIGION ADMISSION_TYPE DAYS_STAY INSURANCE ETHNICITY
			EXPIRE_FLAG ADMISSION_LOCATION DISCHARGE_LOCATION DIAGNOSIS DOD DOB_YEAR DOD_YEAR ADMITTIME DISCHTIME ADMITYEAR`},
		{"DIAGNOSES", "ICD9_CODE SHORT_TITLE LONG_TITLE"},
		{"PROCEDURES", "ICD9_CODE SHORT_TITLE LONG_TITLE"},
		{"PRESCRIPTIONS", "ICUSTAY_ID DRUG_TYPE DRUG FORMULARY_DRUG_CD ROUTE DRUG_DOSE"},
		{"LAB", "ITEMID CHARTTIME FLAG VALUE_UNIT LABEL FLUID CATEGORY"},
	} {
		table := dataset.Table{Name: source[0]}
		for name := range strings.FieldsSeq("SUBJECT_ID HADM_ID " + source[1]) {
			table.Columns = append(table.Columns, dataset.Column{Name: name, Type: "text"})
		}
		admission := []string{"HADM_ID"}
		if len(schema.Tables) == 0 {
			table.PrimaryKey = admission
		} else {
			table.ForeignKeys = []dataset.ForeignKey{{Columns: admission, Parent: schema.Tables[0].Name, ParentColumns: admission}}
		}
		schema.Tables = append(schema.Tables, table)
	}
	return schema, nil
}
