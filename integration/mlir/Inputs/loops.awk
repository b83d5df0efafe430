# Prints only the scf.for loops of a module, going by indentation.
{ indent = match($0, /[^ ]/) }
!loop && /scf\.for/ { loop = indent }
loop { print }
loop && indent == loop && /^ *}/ { loop = 0 }
