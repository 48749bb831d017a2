package wizard

import (
	"reflect"
	"strings"
	"testing"

	"snowiz/internal/answers"
	st "snowiz/internal/ui/screen/screentest"
)

func TestTheReviewOffersTheAddonsOnOnePage(t *testing.T) {
	s := newSession(t, complete+"operators: [{name: grafana-operator}]")
	s.start(OnlyMissing)
	s.at("grafana-operator", st.End, st.Up, st.Up, st.Enter)
	s.at("❯ Done", st.Down, st.Enter)
	s.at("Data disk", "200", st.Enter)
	s.at("Its storage", st.Enter)
	s.at("200GiB on local-lvm", st.Down, st.Enter)
	s.at("What the user logs in with", "anna", st.Enter)
	s.at("May do everything", st.Down, st.Enter)
	s.at("Empty makes one", "password-marker", st.Enter)
	s.at("administrator; choose", st.Down, st.Down, st.Down, st.Enter)
	s.golden("addons", "on: Argo CD")
	s.Type(st.End, st.Up, st.Up)
	s.at("❯   grafana-operator", st.Enter)
	s.at("❯ Certificate", st.Escape)
	s.at("200GiB of storage, anna,", strings.Repeat(st.Up, 9))
	s.at("❯ Install", st.Enter)
	a := s.installs()
	if u := a.Login.Users[0]; a.Storage.Size != 200*answers.GiB || !u.Admin || u.Password.Reveal() != "password-marker" ||
		!reflect.DeepEqual(a.Operators, []answers.Operator{{Name: answers.GitOps}}) || strings.Contains(s.Written(), "password-marker") {
		t.Errorf("the answers are %+v, %+v and %+v", a.Storage, a.Login, a.Operators)
	}
}
