# Procedures, lists and dictionaries.
proc steps {n} {
    for {set count 0} {$n != 1} {incr count} {set n [expr {$n % 2 ? 3 * $n + 1 : $n / 2}]}
    return $count
}
for {set i 1} {$i < 60000} {incr i} {dict lappend groups [steps $i] $i}
puts [lindex [lsort -integer [dict keys $groups]] end]
