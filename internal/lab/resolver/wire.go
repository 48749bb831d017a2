package resolver

import "github.com/miekg/dns"

// Reply answers a DNS message.
func (s Server) Reply(query *dns.Msg) *dns.Msg {
	reply := new(dns.Msg)
	if len(query.Question) != 1 {
		return reply.SetRcodeFormatError(query)
	}
	question := query.Question[0]
	answer := s(Canonical(question.Name), dns.TypeToString[question.Qtype])
	reply.SetRcode(query, answer.Code)
	reply.Authoritative, reply.RecursionAvailable = answer.Authoritative, !answer.NoRecursion && answer.Code != dns.RcodeRefused
	for _, record := range answer.Records {
		rr, err := dns.NewRR(line(record))
		if err != nil {
			return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
		}
		reply.Answer = append(reply.Answer, rr)
	}
	for _, record := range answer.Authority {
		rr, _ := dns.NewRR(line(record)) // the lab wrote it
		reply.Ns = append(reply.Ns, rr)
	}
	return reply
}
