package wizard

import (
	"testing"

	st "snowiz/internal/ui/screen/screentest"
)

func TestTheReviewOffersToEncryptTheBackupToTheUsersKey(t *testing.T) {
	s := newSession(t, complete+"backup: {dir: /srv/backup}")
	s.world.Found[recipientsKey] = "file:~/.ssh/id_ed25519.pub"
	s.start(OnlyMissing)
	s.at("off; choose this to use id_ed25519.pub", st.End, st.Up, st.Up, st.Enter)
	s.golden("encryption", "file:~/.ssh/id_ed25519.pub", "shift+tab")
	s.Type(st.Escape)
	s.Await("❯ Backup encryption", "off; choose this")
	s.Type(st.Enter)
	s.at("Encrypt to", st.Enter)
	s.Await("❯ Install", "to id_ed25519.pub")
	s.Type(st.Enter)
	if got := s.installs().Backup; len(got.Recipients) != 1 {
		t.Errorf("the backup's answers are %+v", got)
	}
}
