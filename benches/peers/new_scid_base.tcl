# Makes an empty Scid database, which sc_import needs. Usage: tkscid new_scid_base.tcl PATH
sc_base close [sc_base create [lindex $argv 0]]
exit
