/** Names of time zones that Node accepts and IANA does not have. @type {Record<string, string | undefined>} */
export const ZONE_ABBREVIATIONS = {
  ACT: "Australia/Darwin", AET: "Australia/Sydney", AGT: "America/Buenos_Aires", ART: "Africa/Cairo",
  AST: "America/Anchorage", BET: "America/Sao_Paulo", BST: "Asia/Dhaka", CAT: "Africa/Maputo", CNT: "America/St_Johns",
  CST: "America/Chicago", CTT: "Asia/Shanghai", EAT: "Africa/Nairobi", ECT: "Europe/Paris",
  IET: "America/Indianapolis", IST: "Asia/Calcutta", JST: "Asia/Tokyo", MIT: "Pacific/Apia", NET: "Asia/Yerevan",
  NST: "Pacific/Auckland", PLT: "Asia/Karachi", PNT: "America/Phoenix", PRT: "America/Puerto_Rico",
  PST: "America/Los_Angeles", SST: "Pacific/Guadalcanal", VST: "Asia/Saigon",
};
